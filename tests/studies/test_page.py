"""What a reader sees on a report's page."""

import re

import numpy as np

from majofast.report.page import Report
from majofast.report.predictions import add_chain


def cells(report):
    rows = re.findall(r"<tr>(<td>.*)</tr>", report.html())
    return [re.findall(r"<td>(.*?)</td>", row) for row in rows]


def test_a_list_in_a_cell_shows_plain_numbers():
    report = Report("")
    report.table(["range", "sizes"], [[[np.float64(0), np.float64(2.5), 201], (2, 4)]])
    assert cells(report) == [["0, 2.5, 201", "2, 4"]]


def test_each_cluster_has_a_row_of_its_own():
    chain = {
        "names": ["topological", "trivial", "trivial"],
        "confusion": [[3, 1, 0], [0, 0, 0], [2, 2, 2]],
        "agreement": 0.5,
    }
    add_chain(report := Report(""), {"settings": {"clusters": None}, "chain": {"3": chain}})
    assert cells(report) == [
        ["3", "all", "10", "50%"],
        ["", "  topological", "4", "75%"],
        ["", "  trivial 1", "0", "–"],
        ["", "  trivial 2", "6", "33%"],
    ]
