"""Users' XML: what is refused, with file and line, and what reads the same however it was saved."""

import codecs
import json
import random
import re

import pytest
from support.harness import ROOT, cli, run

CLEAN = """<?xml version="1.0" encoding="UTF-8"?>
<metrics>
  <set symbol_name="Mine" chipset="hsw" extends="Core">
    <event symbol_name="Hits" counter="1" comparison="ge" value="0x2a" mask="0xff00"/>
    <counter symbol_name="Share" data_type="float" description="Größe – 5 €"
             equation="$Hits 100 UMUL $GpuCoreClocks FDIV"/>
  </set>
</metrics>
"""


def declaring(encoding):
    return CLEAN.replace("UTF-8", encoding)


SAVED = {
    "utf-8 with a mark": CLEAN.encode("utf-8-sig"),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "utf-16": declaring("UTF-16").encode("utf-16"),
    "utf-16be": codecs.BOM_UTF16_BE + declaring("UTF-16").encode("utf-16-be"),
    "utf-16 with no mark": declaring("UTF-16LE").encode("utf-16-le"),
    "utf-16 with no declaration": CLEAN.partition("\n")[2].encode("utf-16"),
    "ucs-2": declaring("ISO-10646-UCS-2").encode("utf-16"),
    "utf-32": declaring("UTF-32").encode("utf-32"),
    "utf-32be": codecs.BOM_UTF32_BE + declaring("UTF-32").encode("utf-32-be"),
    "utf8": declaring("utf8").encode(),
    "windows-1252": declaring("windows-1252").encode("cp1252"),
    "windows-1250": declaring("Windows-1250").encode("cp1250"),
    "gb18030": declaring("GB18030").encode("gb18030"),
    "latin-1": declaring("ISO-8859-1").encode("latin-1", "xmlcharrefreplace"),
    "ascii in an unknown code page": declaring("x-mac-ce").encode("ascii", "xmlcharrefreplace"),
    "blanks in values": re.sub(r'(?<!version)(?<!encoding)="(.*?)"', r'=" &#9;\1 &#10;"',
                               CLEAN).encode(),
    "comments": CLEAN.replace("<event", "<!-- <event/> --><event").encode(),
    "reordered": CLEAN.replace('counter="1" comparison="ge"',
                               "comparison = ' GE '\tcounter='1'").encode(),
    "upper-case hex": CLEAN.replace("0x2a", "0X2A").replace("0xff", "0xFF").encode(),
    "decimal": CLEAN.replace("0x2a", "042").encode(),
    "equation over lines": CLEAN.replace(" UMUL ", "\r\n\t UMUL\n ").encode(),
}


def load(folder, data, **options):
    (folder / "mine.xml").write_bytes(data)
    return cli("list", "--xml", "mine.xml", "--platform", "hsw", "--set", "Mine", "--format",
               "json", cwd=folder, **options)


@pytest.mark.parametrize("form", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(form, tmp_path):
    listing = json.loads(load(tmp_path, SAVED[form]).stdout)
    assert listing == json.loads(load(tmp_path, CLEAN.encode()).stdout)
    assert listing["platforms"][0]["sets"][0]["counters"][-1]["description"] == "Größe – 5 €"


def test_a_declared_code_page_is_followed(tmp_path):
    text = declaring("windows-1251").replace("Größe", "Размер")
    assert "Размер" in load(tmp_path, text.encode("cp1251")).stdout


REGISTER = '<register_config type="{}">\n<register address="{}" value="0"/></register_config></set>'


@pytest.mark.parametrize("old, new, line, words", [
    ("</set>", "</sett>", 7, "broken XML: mismatched tag"),
    ("100", "1 1 &&", 6, "broken XML: not well-formed"),
    ("$Hits", "$Hitz", 5, "unknown variable $Hitz on hsw; nearest: Hits"),
    ("$Hits", "$Share", 5, "cyclic"),
    (" FDIV", "", 5, "unbalanced: it leaves 2 values"),
    ("100 UMUL", "UMUL", 5, "unbalanced: UMUL needs two"),
    ("100", "1,5", 5, '"1,5" is not a number'),
    ("100", "PEC 7 READ", 5, "hsw has no PEC 7; its counters are in bank A"),
    ('"Core"', '"Cor"', 3, "nearest: Core"),
    ('"hsw"', '"hws"', 3, 'unknown platform "hws"'),
    ('"hsw"', '"bmg"', 4, "bmg has no B counters"),
    ('"ge"', '"ge lt"', 4, "must be one of: any-equal gt eq"),
    ('counter="1"', 'counter="8"', 4, "the most is 7"),
    ("0x2a", "0x10000", 4, "the most is 65535"),
    ("0x2a", "2a", 4, "not a 32-bit number"),
    ("mask=", "masc=", 4, 'no attribute "masc"'),
    ("mask=", 'Source="boolean" mask=', 4, 'no attribute "Source"'),
    ("</set>", REGISTER.format("OA", "0x2770").replace("<register ", "register "), 8,
     'stray text "register address'),
    ('counter="1"', 'counter="7"', 5, "$GpuCoreClocks is gone on hsw"),
    ("</set>", '<event symbol_name="E" counter="1" comparison="eq" value="0" mask="0"/></set>', 7,
     "has an event already, at line "),
    ("</set>", REGISTER.format("OA", "0x2360"), 8, "refuses register 0x2360 on hsw"),
    ("</set>", REGISTER.format("FLEX", "0xe458"), 8, "refuses register 0xE458 on hsw"),
    ("</set>", REGISTER.format("NOA", "0x2770"), 8, 'belongs in <register_config type="OA">'),
    ("</set>", REGISTER.format("OA", "0x2771"), 8, "0x2771 is not a multiple of 4"),
    ("<metrics>", '<!DOCTYPE m [<!ENTITY e SYSTEM "other.txt">]><metrics>', 2, "not loaded"),
    ("<metrics>", '<!DOCTYPE m SYSTEM "other.dtd"><metrics>', 2, "not loaded"),
    ("<event", "<set>" * 100 + "<event", 4, "does not belong"),
])
def test_a_mistake_is_named_with_file_and_line(old, new, line, words, tmp_path):
    for lead in range(2):
        text = CLEAN.replace(old, new).replace("?>", "?>" + "\r\n" * lead)
        message = load(tmp_path, text.encode(), status=1).stderr
        assert f"mine.xml:{line + lead}: " in message and words in message


def chain(length):
    return "".join(f'\n<set symbol_name="S{i + 1}" chipset="hsw" extends="S{i}"/>'
                   for i in range(length)).replace('"S0"', '"Core"')


def test_a_chain_that_is_too_deep_is_blamed_on_the_first_set_past_the_limit(tmp_path):
    message = load(tmp_path, f"<metrics>{chain(40)}</metrics>".encode(), status=1).stderr
    line, number = map(int, re.match(r"perfquery-cli: mine.xml:(\d+): S(\d+): .* 32 sets\n",
                                     message).groups())
    assert line == number + 1
    (tmp_path / "less.xml").write_text(f"<metrics>{chain(number - 1)}</metrics>")
    cli("list", "--xml", tmp_path / "less.xml", "--platform", "hsw")


def test_a_fault_that_shows_in_a_built_in_base_names_the_users_set_first(tmp_path):
    text = CLEAN.replace('"Share"', '"GpuTime"').replace("$Hits", "$Other")
    text = text.replace("</set>", "".join(
        f'<counter symbol_name="{name}" data_type="uint64" equation="{equation}"/>'
        for name, equation in [("Other", "$C0"), *((f"C{i}", f"$C{i + 1}") for i in range(29)),
                               ("C29", "$GpuCoreClocks")]) + "</set>")
    message = load(tmp_path, text.encode(), status=1).stderr
    assert re.match(r"perfquery-cli: mine.xml:3: Mine: in what it extends, core.xml:", message)


def test_xe2_has_no_bank_a(tmp_path):
    (tmp_path / "mine.xml").write_text('<metrics><set symbol_name="Mine" chipset="bmg">\n'
                                       '<counter symbol_name="Old" data_type="uint64" '
                                       'equation="A 7 READ"/></set></metrics>')
    done = cli("list", "--xml", "mine.xml", "--platform", "bmg", "--set", "Mine", cwd=tmp_path,
               status=1)
    assert "mine.xml:2: Old: bmg has no A 7; its counters are in bank PEC" in done.stderr


UNDECODABLE = {
    "windows-1252 that says utf-8": (CLEAN.encode("cp1252"), 5),
    "windows-1252 that says nothing": (CLEAN.partition("\n")[2].encode("cp1252"), 4),
    "a byte that its code page lacks": (declaring("windows-1252").encode("cp1252")
                                        .replace(b"UMUL", b"\x81"), 6),
    "an unknown code page": (declaring("x").encode(), 5),
    "utf-16 that says utf-8": (CLEAN.encode("utf-16"), 1),
    "utf-8 that says utf-16": (declaring("utf-16").encode(), 1),
    "a mark over a code page": (declaring("windows-1252").encode("utf-8-sig"), 1),
    "utf-32 with no mark": (declaring("UTF-32").encode("utf-32-le"), 1),
}


@pytest.mark.parametrize("form", UNDECODABLE)
def test_an_encoding_is_never_guessed(form, tmp_path):
    data, line = UNDECODABLE[form]
    message = load(tmp_path, data, status=1).stderr
    assert f"mine.xml:{line}: " in message and "save it as UTF-8" in message


def test_an_empty_file_is_called_that(tmp_path):
    assert "mine.xml: the file is empty" in load(tmp_path, b"", status=1).stderr


def test_size_is_limited(tmp_path):
    assert "larger than 32 MiB" in load(tmp_path, CLEAN.encode() + b" " * 2**25, status=1).stderr


def test_damaged_files_never_crash(tmp_path):
    chance = random.Random(1)
    for _ in range(60):
        data = bytearray(chance.choice(list(SAVED.values())))
        start = chance.randrange(len(data))
        data[start:start + chance.choice([1, 1, 5, 500])] = chance.randbytes(chance.randrange(3))
        done = load(tmp_path, data, status=None, errors="replace")
        assert done.returncode == 0 or (done.returncode == 1 and "perfquery-cli: " in done.stderr)


def test_the_schema_takes_a_good_file_and_refuses_a_bad_one():
    xmllint = ["xmllint", "--noout", "--schema", ROOT / "xml/metrics.xsd", "-"]
    run(*xmllint, input=CLEAN)
    assert "comparison" in run(*xmllint, input=CLEAN.replace('"ge"', '"geq"'), status=3).stderr
