"""headrace schedule: its files, its options and its chart."""

import json
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pytest
from command import call, refusal

HEADER = "name,upload,kernel,download"
TABLE = f"{HEADER}\nblur,5,1.5,2\nsort,1,6,3\nsum,1200,4,0.25\n"
TAILLARD = """number of jobs, number of machines, initial seed, upper bound and lower bound :
   3   2   1   9   9
processing times :
 3 1 2
 1 4 3
"""
PAIRS = " 3 2\n 0 3 1 1\n 0 1 1 4\n 0 2 1 3\n"
JOBS = f"{HEADER}\na,1,2,3\nb,3,2,3\n"


def schedule(text: str, options: str = "", note: str = "") -> dict[str, Any]:
    Path("jobs.csv").write_bytes(text.encode(errors="surrogateescape"))
    done = call(f"schedule jobs.csv --json {options}")
    assert (done.returncode, done.stderr) == (0, note and f"headrace: jobs.csv: {note}\n")
    result: dict[str, Any] = json.loads(done.stdout)
    return result


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        "\ufeffsep=;\r\nJobs, May\r\n;;\r\nJob; Upload (ms);KERNEL_TIME;Download [ms]\r\n"
        'blur;5;1,5;2\r\n;;;\r\n"sort" ;1;6;3\r\nsum;1.200;4;0,25\r\nTotal;1206;11,5;5,25',
        "download\tkernel\tupload\tname\tdue\n2\t1.5\t5\tblur\n3\t6\t1\tsort\t\n.25\t4\t1.2E+03\tsum\n",
        f'{HEADER}\nblur,5,1.50,2,\nsort,1,6,3,\nsum,"1,200",4,0.25,\n',
        TABLE.replace("1200", "1\u00a0200"),
    ],
)
def test_tables_are_read_as_spreadsheets_save_them(text: str) -> None:
    result = schedule(text, "--method johnson")
    assert (result["order"], result["names"]) == ([1, 2, 0], ["blur", "sort", "sum"])
    assert (result["starts"], result["ends"]) == ([1201, 0, 1], [1209.5, 10, 1205.25])
    assert result["makespan"] == 1209.5


def test_taillard_files_have_a_line_for_each_machine() -> None:
    for text in (TAILLARD, "3 2\n3 1 2\n1 4 3"):
        result = schedule(text, "--method johnson")
        assert (result["makespan"], result["order"]) == (9, [1, 2, 0])
    assert schedule(TAILLARD + "1 1\n7\n", "--instance 2")["makespan"] == 7


def test_or_library_files_have_pairs_for_each_job() -> None:
    rule = " +++++++++\n"
    jobs = " 0 1 1 2\n" * 4
    library = (
        " This file has the number of machines of each.\n (1978),\n 12, 333-351.\n"
        f"{rule}\n instance one\n\n{rule} Small 4x2 instance\n 4 2\n{jobs}"
        f"{rule}\n instance two\n\n{rule} Small 3x2 instance\n{PAIRS} ++++ EOF ++++\n"
    )
    from_one = "3\t2\r\n1\t3\t2\t1\r\n1\t1\t2\t4\r\n1\t2\t2\t3"
    for text, options in ((PAIRS, ""), (from_one, ""), (library, "--instance 2")):
        result = schedule(text, f"--method johnson {options}")
        assert (result["makespan"], result["order"]) == (9, [1, 2, 0])
    assert schedule(library, "--instance 1")["makespan"] == 9
    assert schedule("4 2\n0 1 1 2\n0 1 1 2\n")["makespan"] == 6  # Taillard's layout


@pytest.mark.parametrize(
    "text",
    [
        JOBS + "Total,4,4,6\nAverage,2,2,3\n",
        JOBS + "min,1,2,3\nMAX,3,2,3\nMean (ms),2,2,3\nSumme,4,4,6\n",
        f"{HEADER}\nGrand total:,4,4,6\na,1,2,3\nx Total,1,2,3\nb,3,2,3\nSubtotal,3,2,3\n",
        f",{HEADER}\n0,a,1,2,3\n1,b,3,2,3\nTotal,ab,4,4,6\n",
    ],
)
def test_summary_rows_are_no_jobs(text: str) -> None:
    result = schedule(text)
    assert (result["names"], result["makespan"]) == (["a", "b"], 9)


def test_a_job_may_be_named_after_its_operation() -> None:
    assert len(schedule(JOBS + "mean,9,9,9\ntotal variation,5,1,1\nmax,2,1,0\n")["names"]) == 5


def test_optional_columns_are_constraints() -> None:
    after = f'{HEADER},after\nc,1,1,1,"a b; x, y"\na b,1,1,1,\n"x, y",1,1,1,a b\n'
    assert schedule(after)["starts"] == [6, 0, 3]
    assert schedule(f"{HEADER},release\na,1,1,1,10\nb,1,1,1,\n")["ends"] == [13, 3]
    weights = f"{HEADER},weight\na,1,5,1,1\nb,3,3,1,10\n"
    assert schedule(weights)["weighted_completion"] == 10 * 7 + 12
    assert schedule(weights, "--objective makespan")["makespan"] == 10
    assert schedule(f"{HEADER},due\na,1,5,1,\nb,3,3,1,6\n")["weighted_tardiness"] == 1
    families = f"{HEADER},family\na,0,1,0,x\nb,0,1,0,y\nc,0,1,0,x\n"
    assert schedule(families, "--setup 10")["makespan"] == 13
    assert schedule(families, "--setup 10 --gpus 2")["makespan"] == 2
    assert schedule(families, note="families make no difference without --setup")["makespan"] == 3
    assert schedule(f"{HEADER},relase\na,1,1,1,9", note="the column 'relase' is ignored")


def test_overlapping_copies_slow_each_other() -> None:
    table = f"{HEADER}\na,2,1,4\nb,10,1,3\n"
    assert schedule(table, "--method arrival --slowdown 2,1.5")["ends"] == [9, 19]
    assert schedule(table, "--method arrival --slowdown 2")["ends"] == [11, 20]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f'{HEADER}\n"a\nb",1,1,1\n\nc,1,-2,1\n', "line 5: kernel is negative: '-2'"),
        (f"{HEADER}\na,1,1\n", "line 2: download is missing"),
        (f"{HEADER}\na,1,#N/A,1\n", "line 2: kernel is not a number: '#N/A'"),
        (f"{HEADER}\na,1,5,1,1\n", "line 2: 5 fields, but the header has 4"),
        (f"{HEADER}\na,1,1,1\na,1,1,1\n", "line 3: the name 'a' is in line 2 too"),
        (f'{HEADER}\n"a,1,1,1\nb,1,1,1\n', "line 2: a quote is never closed"),
        ("Jobs\nname,upload,kernel\na,1,1\n", "line 2: the column 'download' is missing"),
        ("name,upload ms,kernel us,download\n", "line 1: 'kernel us' is not in ms"),
        ("name;upload;kernel;download\na;1.234;1;1\n", "line 2: '1.234' may have thousands"),
        ("name;upload;kernel;download\na;1.5;1,5;1\n", "line 2: '1,5' has another decimal mark"),
        (f"{HEADER},after\na,1,1,1,z\n", "line 2: after names 'z', but there is no such job"),
        (
            f"{HEADER},after\nz,1,1,1,a\na,1,1,1,b\nb,1,1,1,a\n",
            "line 3: job 'a' is in a cycle: it waits for job 'b', which waits for job 'a'",
        ),
        (JOBS + "Total,9,9,9\n", "line 4: 'Total' may be a summary"),
        (JOBS + "sum,9,9,9\n", "line 4: 'sum' may be a summary"),
        (JOBS + "c,1,1,1\nYhteensa,5,5,7\n", "line 5: 'Yhteensa' may be a summary"),
        (PAIRS.replace("0 1 1 4", "1 1 0 4"), "line 3: step 1 is on machine 1, as in a job shop"),
        (PAIRS[:-9], "line 1: there are 3 jobs, but 2 lines of times"),
        (HEADER, "the table holds no jobs"),
        (f"{HEADER}\nTotal,0,0,0\n", "the table holds no jobs"),
        ("", "line 1: expected the columns name, upload"),
        (TAILLARD.replace(" 4 ", " -4 "), "line 5: a value is negative"),
        (TAILLARD.replace(" 4 ", " "), "line 5: 2 times, but a machine has one for each of 3"),
        ("3 2\n1 2 3\n", "line 1: there are 2 machines, but 1 lines of times"),
        (TAILLARD * 2, "the file holds 2 instances; choose one with --instance"),
    ],
)
def test_a_wrong_file_is_named_with_its_line(text: str, cause: str) -> None:
    Path("jobs.csv").write_text(text)
    assert f"jobs.csv: {cause}" in refusal("schedule jobs.csv --gantt out.svg", 1)


def test_wrong_calls_and_unfit_methods_are_refused() -> None:
    for options in ("--method fast", "--seconds 0", "--slowdown 0.5", "--gantt out.png", "a b"):
        assert refusal(f"schedule {options}", 2)
    assert "neh cannot honour several devices" in refusal("schedule --method neh --gpus 2", 1)


def test_the_chart_has_a_bar_for_each_operation_and_keeps_names_as_text() -> None:
    schedule(f"{HEADER}\n<b>&\udce9\x01é,1,2,1\nz,1,2,4\n", "--method arrival --gantt out.svg")
    bars = [bar for bar in ElementTree.parse("out.svg").findall("{*}rect") if len(bar) > 0]
    assert bars[1][0].text == "<b>&\ufffd\ufffdé: 1 to 3"
    unit = float(bars[0].attrib["width"])
    assert [round(float(bar.attrib["width"]) / unit) for bar in bars] == [1, 2, 1, 1, 2, 4]
    assert len({bar.attrib["y"] for bar in bars}) == 3
