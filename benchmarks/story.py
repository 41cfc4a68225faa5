"""Where a report's opening and its table, both as printed, disagree."""

import re

from bayesrank.results.report import opening, tables

SIZE = re.compile(r"rank (?P<ranks>[\d,]+(?: (?:to|or) [\d,]+)?), (?P<share>\S+) ")
EFFECT = re.compile(r"^Higher “.*?” went with (?:a )?(higher|lower) .*?\([a-z ]+ (-?[\d.,e+-]+)")


def disagreements(ranking):
    contents = ranking._contents
    told, table = opening.leaders(contents), tables.features(contents)
    rows = {row[1]: list(map(str, row)) for row in table.rows}
    found = []
    if told and told[0].name[1:-1] != ranking.table.index[0]:
        found.append(f"{ranking.table.index[0]} is not named first")
    for each in told:
        name, size = each.name[1:-1], SIZE.match(each.size)
        wanted = [re.sub(" .. ", "–", size["ranks"]), size["share"]]
        if effect := EFFECT.match(each.way):
            is_up = effect[1] == "higher"
            coef = ranking.table["coef"][name]
            if coef == coef and is_up != (coef > 0):
                found.append(f"{name} has the other direction")
            wanted += [effect[2].rstrip(",")] if coef == coef else []
        found += [f"{name} has no {cell}" for cell in wanted if cell not in rows[name][2:]]
    return found
