"""Draw the lessons' diagrams into nbs/lessons: `python -m tools.diagrams`.

Each lies on a white card, so that it reads the same in a dark theme, and is as narrow as a phone.
A label is written from the numbers that place its dots, so the two cannot disagree.
"""

from collections.abc import Sequence
from html import escape
from math import atan2, degrees
from pathlib import Path

LESSONS = Path(__file__).resolve().parent.parent / "nbs" / "lessons"
WIDTH, ENLARGED = 360, 1.3  # where there is room, it is shown so much larger
LINE, STEP = 17, 14  # from one line of text to the next, and from dot to dot
INK, GREY, GREEN, BLUE, ORANGE = "#1f2933", "#616e7c", "#007a5a", "#0072b2", "#b85400"
TINTS = {GREY: "#f1f3f5", GREEN: "#e3f4ee", BLUE: "#e3f0f8", ORANGE: "#fdf0e1"}
Point = tuple[float, float]


class Diagram:
    """Shapes on a card. A text or a box is placed by its middle."""

    def __init__(self, height: int) -> None:
        self.height, self.shapes = height, list[str]()

    def add(self, tag: str, inside: str = "", **attributes: object) -> None:
        written = " ".join(
            f'{name.replace("_", "-")}="{round(value, 1) if isinstance(value, float) else value}"'
            for name, value in attributes.items()
        )
        self.shapes.append(f"<{tag} {written}>{escape(inside, quote=False)}</{tag}>")

    def text(self, x: float, y: float, words: str, colour: str = INK, side: str = "middle") -> None:
        """A line that starts with a star is bold."""
        lines = words.split("\n")
        for number, line in enumerate(lines):
            baseline = y + 5 + LINE * (number - (len(lines) - 1) / 2)
            look = {"fill": colour, "font_weight": 700 if line.startswith("*") else 400}
            self.add("text", line.removeprefix("*"), x=x, y=baseline, text_anchor=side, **look)

    def box(
        self, x: float, y: float, width: float, height: float, words: str = "", colour: str = GREY
    ) -> None:
        place = {"x": x - width / 2, "y": y - height / 2, "width": width, "height": height}
        self.add("rect", "", **place, rx=7, fill=TINTS[colour], stroke=colour)
        if words:
            self.text(x, y, words)

    def arrow(self, *points: Point, colour: str = GREY) -> None:
        (from_x, from_y), (x, y) = points[-2:]
        corners = " ".join(f"{across},{down}" for across, down in points)
        turn = f"translate({x} {y}) rotate({degrees(atan2(y - from_y, x - from_x)):.0f})"
        self.add("polyline", points=corners, fill="none", stroke=colour, stroke_width=2)
        self.add("path", d="M3 0 -7 5 -7 -5Z", transform=turn, fill=colour)

    def dot(self, x: float, y: float, colour: str | None) -> None:
        """One person, hollow if they have no colour."""
        self.add("circle", cx=x, cy=y, r=5, fill=colour or "white", stroke=colour or GREY)

    def people(
        self, x: float, top: float, filled: int, total: int, across: int = 10, colour: str = GREEN
    ) -> None:
        """Rows of dots, centred on `x`, of which the first are filled."""
        for person in range(total):
            row, column = divmod(person, across)
            place = x + STEP * (column - (across - 1) / 2), top + STEP * row
            self.dot(*place, colour if person < filled else None)

    def key(self, filled: str, hollow: str, colour: str = GREEN) -> None:
        for x, words, fill in [(24, filled, colour), (194, hollow, None)]:
            self.dot(x, self.height - 18, fill)
            self.text(x + 11, self.height - 18, words, side="start")

    def svg(self) -> str:
        size = f'width="{ENLARGED * WIDTH:.0f}" height="{ENLARGED * self.height:.0f}"'
        lines = [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {self.height}" {size} '
            'font-family="Arial, Helvetica, sans-serif" font-size="14">',
            f'<rect x=".5" y=".5" width="{WIDTH - 1}" height="{self.height - 1}" rx="10" '
            'fill="white" stroke="#cbd2d9"/>',
            *self.shapes,
            "</svg>\n",
        ]
        return "\n".join(lines)


def bias() -> Diagram:
    card, rates = Diagram(290), []
    for x, group, hired, applied in [(95, "women", 10, 50), (265, "men", 30, 100)]:
        rates.append(hired / applied)
        card.text(x, 32, f"*{applied} {group} apply\n{hired} are hired: {rates[-1]:.0%}")
        card.people(x, 66, hired, applied, across=applied // 10)  # ten rows, so heights are rates
    low, high = rates
    card.box(180, 231, 330, 34, f"*The ratio is {low:.0%} ÷ {high:.0%} = {low / high:.2f}", GREEN)
    card.key("hired", "not hired")
    return card


def synthetic_data() -> Diagram:
    card = Diagram(350)
    real = {"nurse, 34, part time": (78, 158), "nurse, 52, full time": (150, 196)}
    real["driver, 45, full time"] = (290, 168)
    card.box(180, 52, 330, 80, "\n".join(["*Real rows", *real]), BLUE)
    card.arrow((70, 92), (70, 124))
    card.text(82, 109, "The encoder puts each row on a map.", side="start")
    card.box(180, 182, 330, 108)
    for row, (x, y) in real.items():
        card.dot(x, y, BLUE)
        card.text(x, y - 16, row.rpartition(",")[0])
    card.dot(70, 200, ORANGE)
    card.text(82, 220, "*a point picked at random", ORANGE, "start")
    card.arrow((70, 207), (70, 280), colour=ORANGE)
    card.text(82, 259, "The decoder turns it into a row.", side="start")
    card.box(180, 310, 330, 50, "*A synthetic row\nnurse, 41, part time", ORANGE)
    return card


def fairness_loss() -> Diagram:
    card = Diagram(310)
    card.box(170, 32, 200, 36, "*The generator", ORANGE)
    card.arrow((140, 50), (95, 92))
    card.arrow((200, 50), (245, 92))
    card.box(88, 134, 152, 74, "*Accuracy loss\nHow badly does it\nfit the real rows?", BLUE)
    card.box(250, 134, 152, 74, "*Fairness loss\nHow far apart are\nits groups' rates?", GREEN)
    card.arrow((88, 171), (88, 218))
    card.arrow((250, 171), (250, 218))
    card.text(240, 195, "*times a weight", GREEN, "end")
    card.box(169, 241, 314, 36, "*Add them up")
    card.arrow((326, 241), (345, 241), (345, 32), (275, 32))
    card.text(180, 285, "Adjust the generator to lower the sum. Repeat.")
    return card


def proxies() -> Diagram:
    card = Diagram(285)
    card.box(58, 42, 88, 50, "*Sex\n(deleted)")
    card.box(180, 42, 88, 50, "*Club\n(kept)", ORANGE)
    card.box(302, 42, 88, 50, "*Hiring\n*model")
    card.arrow((102, 42), (131, 42))
    card.arrow((224, 42), (253, 42))
    clubs = [(95, "Netball", 18, 2), (265, "Rugby", 2, 18)]
    for x, club, women, men in clubs:
        card.text(x, 108, f"*{club} club\n{women} women, {men} men")
        card.people(x, 142, women, women + men, colour=BLUE)
    right = sum(max(women, men) for *_, women, men in clubs)
    everyone = sum(women + men for *_, women, men in clubs)
    guess = (
        f"Guess each person's sex from their club,\n*and you are right for {right} of {everyone}."
    )
    card.box(180, 212, 330, 52, guess, ORANGE)
    card.key("a woman", "a man", BLUE)
    return card


def gerrymandering() -> Diagram:
    card, hired, size = Diagram(325), [[3, 13], [13, 3]], 20
    across, down = [128, 226], [82, 186]
    card.text(316, 22, "*Both")
    card.text(14, 264, "*Both", side="start")
    for i, (sex, race) in enumerate([("Women", "Race A"), ("Men", "Race B")]):
        card.text(14, down[i], f"*{sex}", side="start")
        card.text(across[i], 22, f"*{race}")
        card.box(316, down[i], 62, 32, f"*{sum(hired[i]) / (2 * size):.0%}", GREEN)
        of_race = sum(row[i] for row in hired)
        card.box(across[i], 264, 62, 32, f"*{of_race / (2 * size):.0%}", GREEN)
        for j, count in enumerate(hired[i]):
            card.box(across[j], down[i] + 2, 90, 96)
            card.people(across[j], down[i] - 31, count, size, across=5)
            card.text(across[j], down[i] + 34, f"{count} of {size}")
    card.key("hired", "not hired")
    return card


def downstream_models() -> Diagram:
    card, hired, size = Diagram(315), 4, 10
    card.box(180, 60, 336, 96, colour=ORANGE)
    card.text(180, 30, "*A synthetic table, with equal rates")
    card.box(180, 234, 336, 84, colour=BLUE)
    card.text(180, 210, "*Real applicants")
    for x, group in [(98, "women"), (262, "men")]:
        card.people(x, 62, hired, size)
        card.text(x, 86, f"{hired} of {size} {group}")
        card.text(x, 246, f"*?\nof {size} {group}")
    card.arrow((180, 108), (180, 128))
    card.box(180, 149, 220, 32, "*A model learns from it")
    card.arrow((180, 165), (180, 187))
    card.text(192, 178, "and decides about", side="start")
    card.key("hired", "not hired")
    return card


def per_hundred(counts: Sequence[int]) -> list[int]:
    return [round(100 * count / sum(counts)) for count in counts]


# Flagged and charged again, flagged and not charged; then the same for those not flagged.
COMPAS = {"Black": [1369, 805, 532, 990], "White": [505, 349, 461, 1139]}


def limits() -> Diagram:
    card = Diagram(360)
    for x, (race, counts) in zip([93, 267], COMPAS.items(), strict=True):
        card.text(x, 28, f"*Of 100 {race}\n*defendants")
        people = per_hundred(counts)
        for y, verdict, (charged, others) in [
            (118, "flagged", people[:2]),
            (256, "not flagged", people[2:]),
        ]:
            card.box(x, y, 162, 130, colour=ORANGE if verdict == "flagged" else GREY)
            card.text(x, y - 50, f"{charged + others} were {verdict}")
            card.people(x, y - 30, charged, charged + others, colour=BLUE)
    card.key("charged again", "not charged again", BLUE)
    return card


def your_own_audit() -> Diagram:
    card = Diagram(350)
    card.box(180, 31, 220, 34, "*A file of 1,000 rows", BLUE)
    card.arrow((140, 48), (112, 72))
    card.arrow((230, 48), (262, 72))
    card.box(112, 101, 168, 48, "*800 rows\nto learn from", BLUE)
    card.box(280, 101, 132, 48, "*200 rows\nlocked away", BLUE)
    card.arrow((128, 125), (128, 160))
    card.text(138, 143, "generator", side="start")
    card.box(138, 182, 148, 34, "*A synthetic table", ORANGE)
    for start in [(44, 125), (128, 199), (280, 125)]:
        card.arrow(start, (start[0], 227))
    card.box(180, 249, 332, 34, "*The audit compares all three")
    card.arrow((180, 266), (180, 283))
    card.box(180, 313, 332, 50, "*A report\nWhat changed? At what cost? What is left?", GREEN)
    return card


def privacy() -> Diagram:
    card, others = Diagram(300), 19
    for x, title, you in [(93, "With you", 1), (267, "Without you", 0)]:
        card.box(x, 56, 162, 86, colour=BLUE)
        card.text(x, 32, f"*{title}")
        card.people(x, 60, 0, others)
        if you:
            card.dot(x + 4.5 * STEP, 60 + STEP, INK)
        card.arrow((x, 99), ((x + 180) / 2, 146))
    card.text(180, 120, "*or")
    card.box(180, 168, 250, 34, "*The published synthetic table", ORANGE)
    card.arrow((180, 185), (180, 203))
    card.box(180, 233, 300, 50, "*An attacker studies it\nWhich list was it made from?")
    card.key("you", "another patient", INK)
    return card


# In departments A to F: those who were admitted, and those who applied.
BERKELEY = {
    "men": ([512, 353, 120, 138, 53, 22], [825, 560, 325, 417, 191, 373]),
    "women": ([89, 17, 202, 131, 94, 24], [108, 25, 593, 375, 393, 341]),
}


def triangle(card: Diagram, top: float, outcome: str, third: str, *, comes_first: bool) -> None:
    """Sex, an outcome, and a third column that either comes before sex or follows from it."""
    base = top + 72
    card.box(180, top, 140, 34, f"*{third}", ORANGE)
    card.box(62, base, 92, 34, "*Sex")
    card.box(298, base, 92, 34, f"*{outcome}")
    if comes_first:
        card.arrow((124, top + 17), (76, base - 21), colour=ORANGE)
    else:
        card.arrow((72, base - 17), (120, top + 21), colour=ORANGE)
    card.arrow((236, top + 17), (284, base - 21), colour=ORANGE)
    card.arrow((108, base), (247, base))
    card.text(180, base - 13, "directly")


def causes() -> Diagram:
    card = Diagram(385)
    for x, (group, (admitted, applied)) in zip([95, 265], BERKELEY.items(), strict=True):
        share = round(100 * sum(admitted) / sum(applied))
        card.text(x, 30, f"*Of 100 {group},\n{share} were admitted")
        card.people(x, 62, share, 100)
    card.text(180, 220, "*Which path made the gap?")
    triangle(card, 255, "Admitted", "Department", comes_first=False)
    card.key("admitted", "turned down")
    return card


def paths() -> Diagram:
    card = Diagram(335)
    card.text(180, 24, "*A mediator lies on the way")
    triangle(card, 60, "Admitted", "Department", comes_first=False)
    card.text(180, 190, "*A confounder comes before both")
    triangle(card, 226, "Pay", "Year of joining", comes_first=True)
    return card


DIAGRAMS = {
    "01_bias.svg": bias,
    "02_synthetic_data.svg": synthetic_data,
    "03_fairness_loss.svg": fairness_loss,
    "04_proxies.svg": proxies,
    "05_gerrymandering.svg": gerrymandering,
    "06_downstream_models.svg": downstream_models,
    "07_limits.svg": limits,
    "08_your_own_audit.svg": your_own_audit,
    "09_privacy.svg": privacy,
    "10_causes.svg": causes,
    "10_paths.svg": paths,
}

if __name__ == "__main__":
    for name, draw in DIAGRAMS.items():
        (LESSONS / name).write_text(draw().svg(), encoding="utf-8")
