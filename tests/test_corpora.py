import numpy as np
import pytest
import soundfile

from frontend.corpora import public
from frontend.corpora.common import speakers
from frontend.corpora.jnas import prepare_jnas
from frontend.errors import FrontendError

TEST_SET = "JNAS_testset_100"


def put(root, waves, table, lines, encoding):
    for folder in (root / waves, (root / table).parent):
        folder.mkdir(parents=True, exist_ok=True)
    for key in lines:
        soundfile.write(root / waves / f"{key}_HS.wav", np.zeros(800), 16000)
    (root / table).write_bytes("".join(f"{k} {v}\r\n" for k, v in lines.items()).encode(encoding))


def jnas_tree(root, encoding):
    """F001 is tested. M001 reads the same sentence, as speakers with one number do."""
    for k, name in enumerate(["F001", "M001", "FP01", "F143A", "M139B"]):
        news = {f"N{name}001": f"記事\u3000{'一一二三四'[k]}", f"N{name}002": f"文\u3000{k}"}
        put(root, f"WAVES_HS/{name}/NP", f"Transcription/KANJI/NP/{name}_KAN.txt", news, encoding)
        balanced = {f"B{name}J03": "あらゆる\u3000音"}
        put(
            root,
            f"WAVES_HS/{name}/PB",
            f"Transcription/KANJI/PB/{name}_KAN.txt",
            balanced,
            encoding,
        )
    base = f"DOCS/Test_set/{TEST_SET}"
    put(
        root,
        f"{base}/WAVES/female",
        f"{base}/Transcription/KANJI/female_KAN.txt",
        {"NF001001": "記事 一"},
        encoding,
    )


@pytest.mark.parametrize("encoding", ["utf-8", "euc-jp", "cp932"])
def test_jnas_keeps_test_speakers_and_sentences_out_of_training(tmp_path, encoding):
    jnas_tree(tmp_path, encoding)
    parts = prepare_jnas(tmp_path, TEST_SET, "HS", encoding)
    assert [cut.id for cut in parts["test"]] == ["NF001001"]
    assert speakers(parts["train"]) | speakers(parts["tune"]) == {"M001", "FP01", "F143A", "M139B"}
    assert not speakers(parts["train"]) & speakers(parts["tune"])
    texts = {cut.id: cut.text for cut in parts["train"] + parts["tune"]}
    assert "NM001001" not in texts and texts["NF143A001"] == "記事\u3000三"
    assert sum(key.startswith("B") for key in texts) == 3


def test_jnas_in_another_encoding_names_the_option(tmp_path):
    jnas_tree(tmp_path, "euc-jp")
    with pytest.raises(FrontendError, match="female_KAN.txt.*--encoding"):
        prepare_jnas(tmp_path, TEST_SET, "HS", "utf-8")


def test_a_common_voice_table_as_people_save_it(tmp_path):
    (tmp_path / "clips").mkdir()
    soundfile.write(tmp_path / "clips" / "a.mp3", np.zeros(8000), 16000)
    table = '\ufeffClient_ID\t Path\tsentence\r\n \r\ns1\ta.mp3\t"はい\r\n\t\t\r\n'
    for name in ("train", "dev", "test"):
        (tmp_path / f"{name}.tsv").write_bytes(table.encode())
    (cut,) = (own.cut() for own in public.prepare_common_voice(tmp_path)["test"])
    assert (cut.id, cut.supervisions[0].speaker, cut.supervisions[0].text) == ("a", "s1", '"はい')
    (tmp_path / "dev.tsv").write_bytes(f"{table}s1\ta.mp3\t\r\n".encode())
    with pytest.raises(FrontendError, match="dev.tsv:5"):
        public.prepare_common_voice(tmp_path)


def test_the_public_corpora_have_their_documented_sizes(data):
    subsets = {"train": ["absent", "train-clean-5"], "test": ["dev-clean"]}
    for parts, sizes in [
        (public.prepare_librispeech(data / "LibriSpeech", subsets), (324, 200)),
        (public.prepare_common_voice(data / "common_voice_ja"), (772, 214)),
    ]:
        assert (len(parts["train"]), len(parts["test"])) == sizes
    parts = public.prepare_an4(data / "an4")
    assert [len(speakers(part)) for part in parts.values()] == [64, 10, 10]
    assert parts["test"][0].text.split() == ["RUBOUT", *"GMEF", "THREE", "NINE"]
