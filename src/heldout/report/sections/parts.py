"""The parts as a picture: their sizes, classes, groups and times, and how the sizes changed."""

from collections import Counter
from collections.abc import Mapping

from heldout.display import Heading, Words
from heldout.phrases import Phrase, amount, say
from heldout.report import words
from heldout.report.charts import axis, named_axis, plot, thinned
from heldout.report.document import (
    Block,
    Cell,
    Fold,
    Legend,
    Noted,
    Plots,
    Point,
    Section,
    Series,
    Share,
    Shares,
    Table,
    Text,
)
from heldout.report.record import PartSummary, StudyRecord, Timeline

_MOST_CHANGES = 24
_MOST_CLASSES = 50
_COLOURED_CLASSES = 6
_TERMS_OF_PARTS = {"train_dev": "train-dev", "pending": "forward"}


def parts_section(record: StudyRecord) -> Section:
    parts = {name: record.parts[name] for name in words.PART_NAMES if record.sizes.get(name)}
    picture = say(
        "The model learns from the homework, is chosen on the mock exams, and sits the final exam "
        "once."
    )
    blocks: list[Block] = [
        Text(words.sentences(picture, *split_rules(record))),
        Shares(_shares(record.sizes)),
        _size_table(parts),
        *_timeline(record.timeline, record.roles.time),
        *_balance(parts),
        *_changes(record),
    ]
    terms = dict.fromkeys(_TERMS_OF_PARTS.get(name, name) for name in parts)
    return Section("parts", say("The parts"), blocks, ["parts", "target", *terms])


def split_rules(record: StudyRecord) -> list[Phrase]:
    """What bound the split, in sentences that also suit a paper."""
    roles = record.roles
    rules = [say("The test rows came from a separate source.")] if record.two_sources else []
    keys = words.listed(words.quoted("+".join(key)) for key in roles.groups)
    if roles.known_groups:
        rules.append(
            say(
                "The groups ({keys}) were declared to recur in use, so they may cross parts.",
                keys=keys,
            )
        )
    elif roles.groups:
        rules.append(say("Rows of one group ({keys}) were kept in one part.", keys=keys))
    if roles.time is not None:
        rules.append(say("Rows were split in order of {time}.", time=words.quoted(roles.time)))
    if roles.horizon or roles.label_time:
        known = roles.horizon or words.quoted(roles.label_time or "")
        rules.append(
            say("Rows whose label window ({window}) crossed a cut were purged.", window=known)
        )
    if roles.embargo:
        rules.append(say("An embargo of {embargo} was kept at each cut.", embargo=roles.embargo))
    return rules


def _shares(sizes: Mapping[str, int]) -> list[Share]:
    return [Share(title, sizes[n], n) for n, title in words.PART_NAMES.items() if sizes.get(n)]


def _size_table(parts: dict[str, PartSummary]) -> Table:
    total = sum(part.rows for part in parts.values())
    header: list[Words] = [say("Part"), say("Rows")]
    rows: list[list[Cell]] = [
        [
            Noted(words.part_name(name), colour=name),
            Noted(amount(part.rows), words.percent(part.rows / total)),
        ]
        for name, part in parts.items()
    ]
    align = "lr"
    groups = [None if part.groups is None else amount(part.groups) for part in parts.values()]
    for title, letter, column in (
        (say("Groups"), "r", groups),
        (say("From"), "l", [part.first for part in parts.values()]),
        (say("To"), "l", [part.last for part in parts.values()]),
    ):
        if any(column):
            align, header = align + letter, [*header, title]
            rows = [[*row, cell or "–"] for row, cell in zip(rows, column, strict=True)]
    return Table(align, header, rows)


def _balance(every: dict[str, PartSummary]) -> list[Block]:
    parts = {name: part.classes for name, part in every.items() if any(part.classes.values())}
    totals: Counter[str] = sum(map(Counter, parts.values()), Counter())
    if not totals:
        return []
    ranked = [name for name, _ in totals.most_common()]
    named = ranked[:_COLOURED_CLASSES]
    # With two classes the rarer one is the point, so it gets the strong shade.
    ramp = [f"c{at * _COLOURED_CLASSES // len(named)}" for at in range(len(named))]
    colours = ["c6", "c0"] if len(named) == 2 else ramp

    def shares(counts: Mapping[str, int]) -> list[Share]:
        shown = [Share(n, counts.get(n, 0), c) for n, c in zip(named, colours, strict=True)]
        rest = sum(counts.values()) - sum(share.size for share in shown)
        others = Share(say("other classes ({count})", count=len(ranked) - len(named)), rest, "c6")
        return [share for share in (*shown, others) if share.size]

    rarest = ranked[-1]
    rows: list[list[Cell]] = [
        [words.part_name(name), Shares(shares(counts)), _class_cell(counts, rarest)]
        for name, counts in parts.items()
    ]
    header: list[Words] = [say("Part"), "", say("Rarest class, {name}", name=words.quoted(rarest))]
    blocks: list[Block] = [
        Heading(say("Class balance")),
        Legend(shares(totals)),
        Table("lpr", header, rows),
    ]
    return blocks if len(ranked) <= 2 else [*blocks, _class_counts(parts, ranked)]


def _class_cell(counts: Mapping[str, int], name: str) -> Noted:
    rows = counts.get(name, 0)
    return Noted(amount(rows), words.percent(rows / sum(counts.values())))


def _class_counts(parts: dict[str, dict[str, int]], ranked: list[str]) -> Fold:
    shown = ranked[:_MOST_CLASSES]
    rows = [[name, *(amount(one.get(name, 0)) for one in parts.values())] for name in shown]
    table = Table("l" + "r" * len(parts), [say("Class"), *map(words.part_name, parts)], rows)
    return Fold(say("Rows of each class"), [table, *words.left_out(shown, len(ranked))])


def _timeline(timeline: Timeline | None, column: str | None) -> list[Block]:
    if timeline is None or len(timeline.edges) < 2:
        return []
    heights = [0] * (len(timeline.edges) - 1)
    series = []
    for part, title in words.PART_NAMES.items():
        corners: list[Point] = []
        for at, rows in enumerate(timeline.rows.get(part, ())):
            if rows:
                corners += [(at, heights[at]), (at + 1, heights[at] + rows)]
                heights[at] += rows
        series.append(Series("bars", part, corners, title))
    x = named_axis(column or "", _plain_times(timeline.edges))
    y = axis(say("rows"), [0, *heights], whole=True)
    return [Plots([plot(say("The parts in time"), x, y, series)], wide=True)]


def _plain_times(edges: tuple[str, ...]) -> list[str]:
    """Times as dates alone, if the dates tell the labelled ones apart."""
    dates = [edge[:10] if ":" in edge else edge for edge in edges]
    return dates if len({dates[0], dates[len(dates) // 2], dates[-1]}) > 2 else list(edges)


def _changes(record: StudyRecord) -> list[Block]:
    changes = [(line, line.parts) for line in record.log if line.parts]
    if len(changes) < 2:
        return []
    shown = thinned(changes, _MOST_CHANGES)
    largest = max(sum(sizes.values()) for _, sizes in shown) or 1
    rows: list[list[Cell]] = [
        [
            Noted(f"{line.line}. {line.event}", words.moment(line.at), below=True),
            Shares(_shares(sizes), 100 * sum(sizes.values()) / largest),
            _main_sizes(sizes),
        ]
        for line, sizes in shown
    ]
    seen = {name: 1 for _, sizes in shown for name in sizes if sizes[name]}
    return [
        Heading(say("How the parts changed")),
        Legend(_shares(seen)),
        Table("lpr", [say("Step"), "", say("Train / validation / test / other")], rows),
        *words.left_out(shown, len(changes)),
    ]


def _main_sizes(sizes: Mapping[str, int]) -> str:
    main = [sizes.get(name, 0) for name in ("train", "validation", "test")]
    return " / ".join(map(amount, [*main, sum(sizes.values()) - sum(main)]))
