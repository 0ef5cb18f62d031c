"""Every download: its address, and the SHA-256 of its bytes where one is published."""

_GITHUB = "https://raw.githubusercontent.com"
_MNIST = "https://storage.googleapis.com/cvdf-datasets/mnist"
_OMNIGLOT = "https://github.com/brendenlake/omniglot/raw/master/python"
_BANKING = f"{_GITHUB}/PolyAI-LDN/task-specific-datasets/57ec275d8078af65b7731c2a98be812d844a6d6b"
_HWU = f"{_GITHUB}/jianguoz/Few-Shot-Intent-Detection/e8b107dee13eb81ac1414ce83f0aa0fa87abce99"
_HOLOCLEAN = f"{_GITHUB}/HoloClean/holoclean/d4f5929a8e4d92d4f41eb058c04c96cdcb0af767/testdata"
_RAHA = f"{_GITHUB}/BigDaMa/raha/7be1334b8c7bbdac3f47ef514fb3e1e8c5fc181c/datasets"
_WALS = f"{_GITHUB}/cldf-datasets/wals/v2020.4/cldf"
_RDATASETS = "https://vincentarelbundock.github.io/Rdatasets/csv"

SOURCES: dict[str, tuple[str, str | None]] = {
    "mnist-train-images.gz": (
        f"{_MNIST}/train-images-idx3-ubyte.gz",
        "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609",
    ),
    "mnist-train-labels.gz": (
        f"{_MNIST}/train-labels-idx1-ubyte.gz",
        "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c",
    ),
    "mnist-test-images.gz": (
        f"{_MNIST}/t10k-images-idx3-ubyte.gz",
        "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6",
    ),
    "mnist-test-labels.gz": (
        f"{_MNIST}/t10k-labels-idx1-ubyte.gz",
        "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6",
    ),
    "omniglot-background.zip": (
        f"{_OMNIGLOT}/images_background.zip",
        "ad41ab679c8b5d90b271ef46be6987cc81211774a695c29dcc5367b2b26ee640",
    ),
    "omniglot-runs.zip": (f"{_OMNIGLOT}/one-shot-classification/all_runs.zip", None),
    "cifar100.tar.gz": (
        "https://www.cs.toronto.edu/~kriz/cifar-100-python.tar.gz",
        "85cd44d02ba6437773c5bbd22e183051d648de2e7d6b014e1ef29b855ba677a7",
    ),
    "msrc.zip": (
        "https://download.microsoft.com/download/3/3/9/339D8A24-47D7-412F-A1E8-1A415BC48A15/"
        "msrc_objcategimagedatabase_v2.zip",
        None,
    ),
    "banking77.csv": (
        f"{_BANKING}/banking_data/train.csv",
        "b06e26ac675513959a63135f11b94ea7786ed02da65db93a5650d8838cbc664b",
    ),
    "hwu64-texts.txt": (f"{_HWU}/Datasets/HWU64/train/seq.in", None),
    "hwu64-labels.txt": (f"{_HWU}/Datasets/HWU64/train/label", None),
    "flavia.csv": (f"{_RDATASETS}/modeldata/leaf_id_flavia.csv", None),
    "laureates.csv": ("https://api.nobelprize.org/v1/laureate.csv", None),
    "countries.txt": ("https://download.geonames.org/export/dump/countryInfo.txt", None),
    "wals-languages.csv": (
        f"{_WALS}/languages.csv",
        "f802b0993bb0769a877e307e14bdb9ae471f06806a96e292e6ad6aec351b3060",
    ),
    "wals-values.csv": (
        f"{_WALS}/values.csv",
        "2d672f80dbe8cf1839061af0301650bde60c326bbb486835c93ab7304b5b06cd",
    ),
    "wals-codes.csv": (
        f"{_WALS}/codes.csv",
        "88c402d840ddeaf08545aea8395b593e9a1c44fe18353306a01dc839ea6a49b9",
    ),
    "hospital-dirty.csv": (f"{_HOLOCLEAN}/hospital.csv", None),
    "hospital-clean.csv": (f"{_HOLOCLEAN}/hospital_clean.csv", None),
    "flights-dirty.csv": (
        f"{_RAHA}/flights/dirty.csv",
        "1b5c1afa10aa0e7c20fd7e14d05c56772715b2771aa0f5fa67ed1709e1eecd46",
    ),
    "flights-clean.csv": (
        f"{_RAHA}/flights/clean.csv",
        "0acfcfd8985b06fdd363965c9e8d9522c43e7589a93d79ae7dc311e1c37fdf3b",
    ),
    "penguins.csv": (f"{_RDATASETS}/palmerpenguins/penguins.csv", None),
    "mpg.csv": (f"{_RDATASETS}/ggplot2/mpg.csv", None),
    "diamonds.csv": (f"{_RDATASETS}/ggplot2/diamonds.csv", None),
    "gapminder.csv": (f"{_RDATASETS}/gapminder/gapminder.csv", None),
    "homes.csv": (f"{_RDATASETS}/modeldata/Sacramento.csv", None),
    "loans.csv": (f"{_RDATASETS}/modeldata/credit_data.csv", None),
    "alarm.bif.gz": ("https://www.bnlearn.com/bnrepository/alarm/alarm.bif.gz", None),
}
