"""The data builder, against a loopback server that has tiny made-up files in the real formats."""

import functools
import gzip
import hashlib
import http.server
import io
import pickle
import struct
import tarfile
import threading
import zipfile

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from benchmarks import data
from benchmarks.build_data import catalogue, contents, embeddings, images, sources, tables
from benchmarks.build_data.__main__ import main
from benchmarks.yardsticks import mixed
from oneshot_jax import features

DIGITS = np.random.default_rng(0).integers(256, size=(3, 28, 28), dtype=np.uint8)
THUMBNAILS = np.random.default_rng(1).integers(256, size=(8, 32, 32, 3), dtype=np.uint8)
FLIGHTS = b"tuple_id,src,flight,act_dep_time\n1,aa,AA-1,7:16 a.m.\n2,bb,AA-1,\n"
NUMBERED = b"rownames,size,kind\n1,10,a\n2,,b\n3,30,NA\n4,40,d\n"
CELLS = b"tid,attribute,correct_val\n10,Zip,02\n10,City,\n9,Zip,01\n9,Address2,\n9,City,boaz\n"
CARS = b"""rownames,manufacturer,model,displ,year,cyl,trans,drv,fl,class
1,a,b,1.8,1999,4,auto,f,p,compact
"""
NETWORK = b"""network unknown {
}
variable WET {
  type discrete [ 2 ] { TRUE, FALSE };
}
variable RAIN {
  type discrete [ 2 ] { TRUE, FALSE };
}
variable HOSE {
  type discrete [ 3 ] { OFF, LOW, HIGH };
}
probability ( WET | RAIN, HOSE ) {
  (TRUE, OFF) 1.0, 0.0;
  (FALSE, OFF) 0.0, 1.0;
  (TRUE, LOW) 1.0, 0.0;
  (FALSE, LOW) 0.0, 1.0;
  (TRUE, HIGH) 1.0, 0.0;
  (FALSE, HIGH) 1.0, 0.0;
}
probability ( RAIN ) {
  table 0.2, 0.8;
}
probability ( HOSE ) {
  table 0.3333333, 0.3333333, 0.3333333;
}
"""
LAUREATES = b"""id,died,bornCountryCode,diedCountryCode,gender,year,category,country
10,2021-03-04,NA,US,male,1990,physics,USA
10,2021-03-04,NA,US,male,1990,physics,Namibia
9,1950-01-02,US,NA,female,1911,chemistry,
9,1950-01-02,US,NA,female,1903,physics,the Netherlands
11,0000-00-00,,,org,1917,peace,
12,0000-00-00,US,,female,2020,literature,
"""
COUNTRIES = b"""# A comment
#ISO\tCountry\tContinent\tPostal Code Format\tLanguages
NA\tNamibia\tAF\t\ten-NA,af
US\tUnited States\tNA\t#####-####\ten-US,es-US
"""
LANGUAGES = b"""ID,Macroarea,Family,Genus,Country_ID
bbb,Africa,F,G,NA US
aaa,North America,H,I,US
ccc,Africa,F,G,XX
ddd,Africa,F,G,US
"""


def picture(pixels, kind):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind)
    return file.getvalue()


def drawing(column):
    """White, with one black column."""
    return picture(np.tile(np.arange(105) != column, (105, 1)), "PNG")


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def cifar_archive():
    test = {
        "filenames": [f"thing_s_{7 - row}.png" for row in range(8)],
        "fine_labels": [1, 0] * 4,
        "coarse_labels": [0, 1] * 4,
        "data": THUMBNAILS.transpose(0, 3, 1, 2).reshape(8, -1),
    }
    meta = {"fine_label_names": ["apple", "bear"], "coarse_label_names": ["animal", "fruit"]}
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w:gz") as archive:
        for name, part in {"test": test, "meta": meta}.items():
            member, content = tarfile.TarInfo(f"cifar-100-python/{name}"), pickle.dumps(part)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return file.getvalue()


@functools.cache
def made_up():
    pixels = gzip.compress(struct.pack(">4i", 2051, 3, 28, 28) + DIGITS.tobytes())
    labels = gzip.compress(struct.pack(">2i", 2049, 3) + bytes([7, 2, 1]))
    runs = {}
    for run, answers in {"run02": (1, 2), "run01": (2, 1)}.items():
        pairs = [
            (f"{run}/test/item0{i}.png", f"{run}/training/class0{k}.png")
            for i, k in enumerate(answers, 1)
        ]
        runs[f"{run}/class_labels.txt"] = "\n".join(map(" ".join, pairs))
        runs |= {name: drawing(k) for pair, k in zip(pairs, answers, strict=True) for name in pair}
    background = {
        "images_background/Latin/character01/0003_01.png": drawing(2),
        "images_background/Greek/character01/0001_02.png": drawing(1),
        "images_background/Greek/character01/0001_01.png": drawing(0),
    }
    photographs = {
        f"MSRC_ObjCategImageDatabase_v2/{name}.bmp": picture(
            np.full((8, 12, 3), shade, np.uint8), "BMP"
        )
        for name, shade in {
            "Images/1_1_s": 0,
            "Images/2_1_s": 20,
            "Images/12_1_s": 120,
            "GroundTruth/2_1_s_GT": 0,
        }.items()
    }
    coded = [
        (language, feature)
        for language in ("aaa", "bbb", "ccc")
        for feature in ("81A", "85A", "87A")
    ]
    values = "".join(
        f"{language},{feature},{feature}-1\n" for language, feature in [*coded, ("ddd", "81A")]
    )
    return {
        **{f"mnist-{split}-images.gz": pixels for split in ("train", "test")},
        **{f"mnist-{split}-labels.gz": labels for split in ("train", "test")},
        "omniglot-background.zip": zipped(background),
        "omniglot-runs.zip": zipped(runs),
        "cifar100.tar.gz": cifar_archive(),
        "msrc.zip": zipped(photographs | {"MSRC_ObjCategImageDatabase_v2/terms.rtf": "Terms"}),
        "banking77.csv": b'text,category\n"a\nb",top_up\ncard,card\ntop,top_up\nups,top_up\n',
        "hwu64-texts.txt": b"wake me\nplay\nup\n",
        "hwu64-labels.txt": b"set_alarm\nmusic\nset_alarm\n",
        "flavia.csv": b"rownames,species,apex,area,width\n1,yew,none,9.5,2\n2,ash,acute,7,3\n",
        "laureates.csv": LAUREATES,
        "countries.txt": COUNTRIES,
        "wals-languages.csv": LANGUAGES,
        "wals-values.csv": f"Language_ID,Parameter_ID,Code_ID\n{values}".encode(),
        "wals-codes.csv": b"ID,Name\n81A-1,SOV\n85A-1,Postpositions\n87A-1,Adjective-Noun\n",
        "hospital-dirty.csv": b"Zip,Address2,Address3,City\n01,,,bxaz\n02,,,\n",
        "hospital-clean.csv": CELLS,
        "flights-dirty.csv": FLIGHTS,
        "flights-clean.csv": FLIGHTS.replace(b",\n", b",7:16 a.m.\n"),
        "mpg.csv": CARS,
        **{
            f"{name}.csv": NUMBERED
            for name in ("penguins", "diamonds", "gapminder", "homes", "loans")
        },
        "alarm.bif.gz": gzip.compress(NETWORK),
    }


@pytest.fixture
def served(monkeypatch):
    """The server's files, which a test may change. Every source points there."""
    files = dict(made_up())

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            content = files.get(self.path[1:])
            self.send_response(404 if content is None else 200)
            self.end_headers()
            self.wfile.write(content or b"")

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        for key, (_, pinned) in sources.SOURCES.items():
            url = f"http://127.0.0.1:{server.server_port}/{key}"
            sha256 = pinned and hashlib.sha256(files[key]).hexdigest()
            monkeypatch.setitem(sources.SOURCES, key, (url, sha256))
        threading.Thread(target=server.serve_forever, args=(0.005,)).start()
        yield files
        server.shutdown()


@pytest.fixture
def build(served, tmp_path, monkeypatch, capsys):
    """A function that runs the command, with small samples and instant encoders."""

    def encode_images(pictures, legacy):
        arrays = (
            p if isinstance(p, np.ndarray) else Image.open(io.BytesIO(p.read_bytes()))
            for p in pictures
        )
        return np.array([np.asarray(array)[0, 0] for array in arrays])

    def run(*names):
        return main([*names, "--into", str(tmp_path)]), capsys.readouterr().out

    monkeypatch.setattr(features, "encode_images", encode_images)
    monkeypatch.setattr(
        features, "encode_text", lambda texts, legacy: np.array([[len(t)] for t in texts])
    )
    monkeypatch.setattr(images, "CIFAR_IMAGES_A_CLASS", 3)
    monkeypatch.setattr(embeddings, "CIFAR_IMAGES_A_CLASS", 2)
    monkeypatch.setattr(embeddings, "TEXTS_AN_INTENT", 2)
    monkeypatch.setattr(tables, "SAMPLED_ROWS", 3)
    for name in ("nobel", "wals"):
        files, key = catalogue.SETS[name].files, f"tables/{name}85.csv"
        monkeypatch.setitem(
            files, key, files[key]._replace(make=functools.partial(tables.rows, [1]))
        )
    monkeypatch.setattr(data, "FOLDER", tmp_path)
    return run


@pytest.fixture
def expect(monkeypatch):
    """A function that sets the checksum of a built file, or with no file drops them all."""

    def change(only=None, checksum=None):
        for files in (one.files for one in catalogue.SETS.values()):
            for name in files.keys() & {only} if only else files:
                monkeypatch.setitem(files, name, files[name]._replace(checksum=checksum))

    return change


def arrays(name):
    with np.load(data.path(name)) as file:
        return dict(file)


def cells(name):
    return data.table(name).fillna("").to_numpy().tolist()


def test_the_image_sets_and_their_vectors(build, expect):
    expect()
    status, output = build("mnist", "omniglot", "cifar100", "msrc")
    assert (status, "NON-COMMERCIAL" in output) == (0, True)
    for split in ("train", "test"):
        x, y = data.mnist(split, 1)
        assert y.tolist() == [1, 2, 7]
        np.testing.assert_array_equal(x, DIGITS[::-1].reshape(3, -1) / 255)

    found = arrays("images/omniglot_background.npz")
    np.testing.assert_array_equal(found["images"][:, 0], 255 * np.eye(3, 105))
    assert found["label_names"][found["labels"]].tolist() == [
        *["Greek/character01"] * 2,
        "Latin/character01",
    ]
    assert found["drawers"].tolist() == [1, 2, 1]
    found = arrays("images/omniglot_runs.npz")
    assert found["test_labels"].tolist() == [[1, 0], [0, 1]]
    np.testing.assert_array_equal(
        found["train_images"][[[0], [1]], found["test_labels"]], found["test_images"]
    )

    found = arrays("images/cifar100_subset.npz")
    rows = np.array([7 - int(name[-5]) for name in found["filenames"]])
    np.testing.assert_array_equal(found["images"], THUMBNAILS[rows])
    assert found["labels"].tolist() == (1 - rows % 2).tolist() == [0, 0, 0, 1, 1, 1]
    x, y = data.embeddings("cifar100_dinov2")
    np.testing.assert_array_equal(x, found["images"][[0, 1, 3, 4], 0, 0])
    assert (y.tolist(), data.cifar_superclasses().tolist()) == ([0, 0, 1, 1], [1, 0])

    names = {path.name for path in data.path("images/msrc_v2").iterdir()}
    assert names == {"bird", "tree", "terms.rtf", "NOTICE.txt"}
    x, y = data.embeddings("msrc_dinov2")
    assert (x[:, 0].tolist(), y.tolist()) == (pytest.approx([120, 20], abs=1), [0, 1])


def test_the_texts_and_their_vectors(build, expect):
    expect()
    assert build("banking77", "hwu64", "off_topic")[0] == 0
    x, y = data.embeddings("hwu64_minilm")
    assert sorted(zip(x.ravel(), y, strict=True)) == [(2, 1), (4, 0), (7, 1)]
    x, y = data.embeddings("banking77_minilm")
    assert (x.ravel().tolist(), y.tolist()) == ([4, 3, 3], [0, 1, 1])
    assert len(data.embeddings("off_topic_minilm")[0]) == 40


def test_the_leaves_keep_their_own_units(build, expect):
    expect()
    assert build("flavia")[0] == 0
    x, y = data.embeddings("flavia_measured")
    assert (x.tolist(), y.tolist()) == ([[9.5, 2], [7, 3]], [0, 1])


def test_the_tables(build, expect):
    expect()
    assert build("nobel", "wals", "mpg", "hospital", "flights", "mixed")[0] == 0
    assert cells("nobel") == [
        ["United States", "en", "North America", "The Netherlands", "Namibia", "physics", "female"],
        ["Namibia", "en", "Africa", "United States", "", "physics", "male"],
    ]
    assert cells("wals") == [
        ["I", "H", "North America", "United States", "SOV", "Postpositions", "Adjective-Noun"],
        ["G", "F", "Africa", "Namibia", "SOV", "Postpositions", "Adjective-Noun"],
    ]
    assert (cells("nobel85"), cells("wals85")) == (cells("nobel")[1:], cells("wals")[1:])
    assert cells("mpg") == [["a", "b", "compact", "f", "4", "p", "auto", "1999"]]
    assert cells("hospital_dirty") == [["01", "bxaz"], ["02", ""]]
    assert cells("hospital_clean") == [["01", "boaz"], ["02", ""]]
    assert [cells(f"flights_{kind}")[1][3] for kind in ("dirty", "clean")] == ["", "7:16 a.m."]
    assert mixed.load("homes").count().to_dict() == {"size": 3, "kind": 3}
    assert [len(mixed.load(name)) for name in mixed.SETS] == [4, 1, 3, 3, 4, 3]


def test_cases_follow_the_network_and_are_said_to_be_new(build, expect):
    expect("networks/alarm.bif", hashlib.sha256(NETWORK).hexdigest())
    status, output = build("alarm")
    assert (status, "checksum matches" in output, "sampling error" in output) == (0, True, True)
    assert data.alarm_edges() == {("RAIN", "WET"), ("HOSE", "WET")}
    cases = data.table("alarm_1000")
    assert ((cases.WET == "TRUE") == ((cases.RAIN == "TRUE") | (cases.HOSE == "HIGH"))).all()
    # Four standard errors of a share of 0.2 in 1,000 cases.
    assert np.mean(cases.RAIN == "TRUE") == pytest.approx(0.2, abs=0.051)


@pytest.mark.parametrize(("content", "message"), [(b"text,category\n", "SHA256"), (None, "404")])
def test_a_bad_download_stops_only_its_own_files(build, expect, served, tmp_path, content, message):
    expect()
    served["banking77.csv"] = content
    status, output = build("banking77", "flights")
    assert (status, message in output, "it needs text/" in output) == (1, True, True)
    assert {path.name for path in tmp_path.iterdir()} == {"downloads", "tables"}

    # A rerun can fetch nothing but the source that failed.
    served.clear()
    served["banking77.csv"] = made_up()["banking77.csv"]
    for path in tmp_path.glob("downloads/*"):
        path.unlink()
    status, output = build("banking77", "flights")
    assert (status, output.count("already there"), output.count("built;")) == (0, 2, 2)


def test_other_content_is_refused_unless_its_source_is_live(build, tmp_path):
    status, output = build("mpg", "nobel")
    assert status == 1
    assert "tables/mpg.csv: FAILED with ValueError: its content has the checksum" in output
    assert "tables/nobel.csv: built; WARNING" in output
    assert {path.name for path in tmp_path.glob("tables/*")} == {"nobel.csv", "nobel85.csv"}


def test_a_rerun_reports_a_damaged_file_and_leaves_it(build, expect):
    expect()
    build("mpg")
    path = data.path("tables/mpg.csv")
    expect("tables/mpg.csv", contents.checksum(path))
    assert build("mpg")[0] == 0
    path.write_text("damaged")
    status, output = build("mpg")
    assert (status, f"Delete {path}" in output, path.read_text()) == (1, True, "damaged")


def test_an_interrupted_write_leaves_nothing(build, tmp_path, monkeypatch):
    def interrupted(_, path, **options):
        path.write_text("half")
        raise KeyboardInterrupt

    monkeypatch.setattr(pd.DataFrame, "to_csv", interrupted)
    with pytest.raises(KeyboardInterrupt):
        build("mpg")
    assert [path.parent.name for path in tmp_path.rglob("*.csv")] == ["downloads"]


def test_a_checksum_sees_pixels_but_not_compression(tmp_path):
    np.savez(tmp_path / "plain.npz", images=DIGITS)
    np.savez_compressed(tmp_path / "packed.npz", images=DIGITS)
    np.savez(tmp_path / "other.npz", images=DIGITS[::-1])
    plain, packed, other = (
        contents.checksum(tmp_path / f"{name}.npz") for name in ("plain", "packed", "other")
    )
    assert plain == packed != other


def test_a_checksum_sees_cells_but_not_how_they_are_printed(tmp_path):
    found = []
    for line in ("a,38.487444\n", '"a",38.487444000000004\r\n', "a,38.487445\n"):
        (tmp_path / "table.csv").write_bytes(line.encode())
        found.append(contents.checksum(tmp_path / "table.csv"))
    assert found[0] == found[1] != found[2]


def test_an_unknown_set_is_refused(build, capsys):
    with pytest.raises(SystemExit):
        build("mnist", "mnsit")
    assert "no set named mnsit" in capsys.readouterr().err


def test_where_the_folder_is_looked_for(tmp_path, monkeypatch):
    checkout = tmp_path / "checkout"
    for name in ("ONESHOT_DATA", "ONESHOT_SHARED"):
        monkeypatch.delenv(name, raising=False)
    assert data.find_folder(checkout) == tmp_path / "shared/data"
    (checkout / "data").mkdir(parents=True)
    assert data.find_folder(checkout) == checkout / "data"
    monkeypatch.setenv("ONESHOT_SHARED", str(tmp_path / "common"))
    assert data.find_folder(checkout) == tmp_path / "common/data"
    monkeypatch.setenv("ONESHOT_DATA", str(tmp_path / "mine"))
    assert data.find_folder(checkout) == tmp_path / "mine"


def test_an_absent_file_skips_a_test(real_data, tmp_path, monkeypatch):
    monkeypatch.setattr(data, "FOLDER", tmp_path)
    with pytest.raises(pytest.skip.Exception, match=r"wals\.csv is absent"):
        real_data.table("wals")
