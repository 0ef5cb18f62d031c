"""Every file of the data folder, by set, with its recipe and the set's licence."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.build_data import embeddings, images, networks, tables
from benchmarks.build_data.building import Recipe


class DataSet(NamedTuple):
    licence: str
    files: dict[str, Recipe]


_JPEG = "JPEG libraries can differ in their rounding, so figures may differ slightly."
_LIVE = "A source is live and can be corrected, so figures may differ."
_NEW_SENTENCES = "The command uses its own sentences, as these have no public source."
_NEW_TEXTS = (
    "The command draws other texts than the published figures used, so figures will differ."
)
_NEW_CASES = (
    "The command draws other cases than the published figures used, in another order of columns. "
    "Their figures differ by sampling error, and slices of 12 columns hold other variables."
)

SETS = {
    "mnist": DataSet(
        "usually given as CC BY-SA 3.0",
        {
            "images/mnist_train.npz": Recipe(
                images.mnist,
                ["mnist-train-images.gz", "mnist-train-labels.gz"],
                "99bc6e2743f61775de2f084cec7c1d74d3b021bb56dbbcde7fdd85a7c88e69d4",
            ),
            "images/mnist_test.npz": Recipe(
                images.mnist,
                ["mnist-test-images.gz", "mnist-test-labels.gz"],
                "5287c5df0dc04168dd0fe6387cf58703642bb267414be3f85f1371a8d70dbab3",
            ),
        },
    ),
    "omniglot": DataSet(
        "MIT",
        {
            "images/omniglot_background.npz": Recipe(
                images.omniglot_background,
                ["omniglot-background.zip"],
                "d530c075f15de98ca48e16e93b433e3b02979315aa7ca95bd987e41472191951",
            ),
            "images/omniglot_runs.npz": Recipe(
                images.omniglot_runs,
                ["omniglot-runs.zip"],
                "c39d7c81f159040b6a56fc7e884491813eb6969895fd7fffaa634fdeafd0ed7c",
            ),
        },
    ),
    "cifar100": DataSet(
        "none is stated, so do not pass it on; its authors ask for a citation",
        {
            "images/cifar100_subset.npz": Recipe(
                images.cifar100,
                ["cifar100.tar.gz"],
                "059610b6a8495f05fa29bcbf0eb2232c85ff15ad0f67c8281e8996cbe4444daa",
            ),
            "embeddings/cifar100_dinov2.npz": Recipe(
                embeddings.cifar100,
                ["images/cifar100_subset.npz"],
                "fddca19ba37d147250a2e35489c52900b67d194dd9b03118af7ec4e0786348b5",
            ),
        },
    ),
    "msrc": DataSet(
        "Microsoft Research's, for NON-COMMERCIAL use only",
        {
            "images/msrc_v2": Recipe(
                images.msrc,
                ["msrc.zip"],
                "40d52cd0cea96762440c63ff7217b721915ae528eca2ca696f1aca7a128ca28b",
                _JPEG,
            ),
            "embeddings/msrc_dinov2.npz": Recipe(
                embeddings.msrc,
                ["images/msrc_v2"],
                "5fc19d493566f1befb5cb3b279cc3afb0728998e558c0d75f96ec095c5ceded8",
            ),
        },
    ),
    "banking77": DataSet(
        "CC BY 4.0",
        {
            "text/banking77_train.csv": Recipe(
                Path.read_bytes,
                ["banking77.csv"],
                "8dc71c1a1b5684e11084a7c41a33f6443afd8180133293c5abb64268545d23ec",
            ),
            "embeddings/banking77_minilm.npz": Recipe(
                embeddings.banking77,
                ["text/banking77_train.csv"],
                "1b5c00e1a7a8c7d1012e1d660e903c22308e82d7e3db778933217da6509f06e7",
            ),
        },
    ),
    "hwu64": DataSet(
        "not confirmed, so do not pass it on",
        {
            "embeddings/hwu64_minilm.npz": Recipe(
                embeddings.hwu64, ["hwu64-texts.txt", "hwu64-labels.txt"], None, _NEW_TEXTS
            ),
        },
    ),
    "flavia": DataSet(
        "that of the R package modeldata",
        {
            "embeddings/flavia_measured.npz": Recipe(
                embeddings.flavia,
                ["flavia.csv"],
                "1cb04df8c4db22b025a3f8af0dc8626b649d75ef43a466af8c8076139bc9f1bb",
            ),
        },
    ),
    "off_topic": DataSet(
        "MIT, as part of this project",
        {
            "embeddings/off_topic_minilm.npz": Recipe(
                embeddings.off_topic, [], None, _NEW_SENTENCES
            ),
        },
    ),
    "nobel": DataSet(
        "CC0 for the Nobel Foundation's records, and CC BY 4.0 for GeoNames",
        {
            "tables/nobel.csv": Recipe(
                tables.nobel,
                ["laureates.csv", "countries.txt"],
                "c737eedfa5f178b8f9d6dc8a9171b29c1463d8db5a93886f3dab37655b4ea6b2",
                _LIVE,
            ),
            "tables/nobel85.csv": Recipe(
                partial(tables.rows, tables.NOBEL85),
                ["tables/nobel.csv"],
                "d67c68a5166fe678c559509407a22ee868dfcd98848bce75701f40b2151b9c50",
                _LIVE,
            ),
        },
    ),
    "wals": DataSet(
        "CC BY 4.0, for both WALS and GeoNames",
        {
            "tables/wals.csv": Recipe(
                tables.wals,
                ["wals-languages.csv", "wals-values.csv", "wals-codes.csv", "countries.txt"],
                "758288768f34fa6a829054c11956520c42e1057475fa7f9e18310e72419f797e",
                _LIVE,
            ),
            "tables/wals85.csv": Recipe(
                partial(tables.rows, tables.WALS85),
                ["tables/wals.csv"],
                "904a6091fa094f8284d1449c2b253d24acdb132c1e5e5306654cbab51ea9eea6",
                _LIVE,
            ),
        },
    ),
    "mpg": DataSet(
        "US government data, through ggplot2, which is MIT",
        {
            "tables/mpg.csv": Recipe(
                tables.mpg,
                ["mpg.csv"],
                "55fc2941c51a5807387844ddf24368b6c8e4d0ba858134abd658b40a130e79c6",
            ),
        },
    ),
    "hospital": DataSet(
        "Apache-2.0",
        {
            "tables/hospital_dirty.csv": Recipe(
                tables.hospital_dirty,
                ["hospital-dirty.csv"],
                "d6689ea707a3ccc8e906067a6c3d07a5dfade7d487e0ea4155260df75961f6e2",
            ),
            "tables/hospital_clean.csv": Recipe(
                tables.hospital_clean,
                ["hospital-clean.csv", "tables/hospital_dirty.csv"],
                "a44192d2cdbae1e123e964f40e42421948ec1f5273758a51f691d91444f87e59",
            ),
        },
    ),
    "flights": DataSet(
        "not confirmed, so do not pass it on",
        {
            "tables/flights_dirty.csv": Recipe(
                Path.read_bytes,
                ["flights-dirty.csv"],
                "194625e952a2405b3af0ea215780fb39de93a5d677e4ae9e14f1f0cbeb25e7ab",
            ),
            "tables/flights_clean.csv": Recipe(
                Path.read_bytes,
                ["flights-clean.csv"],
                "e03515832ccdd7c98e2f3d199b29d4043b83cc5354e7d88b630e8d78ec34a9bb",
            ),
        },
    ),
    "mixed": DataSet(
        "each table has that of its R package",
        {
            "mixed/penguins.csv": Recipe(
                tables.from_r,
                ["penguins.csv"],
                "15820865be8aa53149f8fda42a1c1b87eb1e3bd4eaeacf13df32aeb09606ebd4",
            ),
            "mixed/cars.csv": Recipe(
                tables.from_r,
                ["mpg.csv"],
                "ea3d5e5c91a931a5cfd8389eaab6093b4d329f8bad19d0598322575214294f01",
            ),
            "mixed/diamonds.csv": Recipe(
                tables.sample_from_r,
                ["diamonds.csv"],
                "be5aa939a36efae4454d964ed2dd24f88af9a42158d9059b4ee96e1df300fa11",
            ),
            "mixed/gapminder.csv": Recipe(
                tables.sample_from_r,
                ["gapminder.csv"],
                "634cbd983dbe563cf18acc12b76aef6527744bb21963dc6219ab9c1b94f8997d",
            ),
            "mixed/homes.csv": Recipe(
                tables.from_r,
                ["homes.csv"],
                "aaa54788c61290e93a5e1d15859559f5ea040bffd18cd12803b09bc96e0e6669",
            ),
            "mixed/loans.csv": Recipe(
                tables.sample_from_r,
                ["loans.csv"],
                "131e317b7765fea1e057317cf200404776fd70bbc22ff2926a0396dc9c4acd4f",
            ),
        },
    ),
    "alarm": DataSet(
        "CC BY-SA 3.0",
        {
            "networks/alarm.bif": Recipe(
                networks.unzipped,
                ["alarm.bif.gz"],
                "701e6c561f71b55669070c29614f0724b761289aa2c4a35bcc97b638ee881fa2",
            ),
            "networks/alarm_1000.csv.gz": Recipe(
                networks.cases, ["networks/alarm.bif"], None, _NEW_CASES
            ),
        },
    ),
}
