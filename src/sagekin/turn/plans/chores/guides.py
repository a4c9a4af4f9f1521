"""What a small model is shown before it fills in a chore."""

from collections.abc import Sequence

import msgspec

from sagekin.models import prompt
from sagekin.models.carriers.protocol import Stock


def _guide(rules: str, examples: Sequence[tuple[str, str, object]]) -> Stock:
    shown = [
        (asking(seen, request), msgspec.json.encode(it).decode()) for seen, request, it in examples
    ]
    return prompt.stock(rules, shown)


def asking(seen: str, request: str) -> str:
    return f"{seen}\nRequest: {request}".strip()


_FILING = """\
Turn the request into calls, as JSON. You are shown some of the user's folders and files.
find_files {path, FILTERS, show}: show is list, count, largest, newest, oldest, duplicates, \
matching lines or folder sizes
rename_files {path, FILTERS, template | old, new | case, order?}: a template may hold {name}, \
{n}, {nn}, {nnn} and {date}
sort_files {path, FILTERS, by, folders?, into?}: into subfolders by kind, extension, year, month, \
year/month, day or name
move_file, copy_file {source, FILTERS, target}
delete_file {path, FILTERS}
replace_text {path, FILTERS, old, new}: in the text of the files
make_folder {path, inside?}
pack {source, FILTERS, target}
unpack {source, target?}
open {path}: one document, table or settings file that the request is about
machine {about}
FILTERS are name, kind, except, containing, larger_than, smaller_than, older_than, newer_than, \
during, only and subfolders. Give only those that the request asks for."""
_SHOTS = "studio/shots/: 14 .jpg, 1 .txt, like DSC_01.jpg, DSC 14.jpg"
_INBOX = "Inbox/: 9 .pdf, 4 .png, 2 .zip, like order_17.pdf, glaze chart.pdf"
_PAPERS = "Papers/Orders/: 3 files, like order_02.pdf"
_LOGS = "kiln/logs/: 30 .log, 2 .tmp, like fire-01.log"

FILING = _guide(
    _FILING,
    [
        (
            f"{_INBOX}\n{_PAPERS}",
            "the order forms in my inbox belong with the other orders, and put the pictures in "
            "a new Swatches folder",
            [
                {"move_file": {"source": "Inbox/", "name": "order", "target": "Papers/Orders/"}},
                {"move_file": {"source": "Inbox/", "kind": "images", "target": "Swatches/"}},
            ],
        ),
        (
            f"{_INBOX}\n{_SHOTS}",
            "call my studio pictures urn-01, urn-02 etc",
            [{"rename_files": {"path": "studio/shots/", "kind": "images", "template": "urn-{nn}"}}],
        ),
        (
            f"{_PAPERS}\nPapers/Orders/doc07.pdf\nPapers/price list.odt",
            "doc07 is the Brack order, so call it 2020 Brack",
            [{"rename_files": {"path": "Papers/Orders/doc07.pdf", "template": "2020 Brack"}}],
        ),
        (
            f"{_PAPERS}\nspare/",
            "copy the files in Orders straight into spare, with no subfolder",
            [{"copy_file": {"source": "Papers/Orders/", "name": "*", "target": "spare/"}}],
        ),
        (
            _INBOX,
            "what's hogging the space? top 3",
            [{"find_files": {"path": "./", "show": "largest", "top": 3}}],
        ),
        (
            f"{_LOGS}\n{_INBOX}",
            "bin the kiln logs from over two months ago",
            [{"delete_file": {"path": "kiln/logs/", "name": "*.log", "older_than": "2 months"}}],
        ),
        (
            _INBOX,
            "räum Inbox nach Dateityp auf",
            [{"sort_files": {"path": "Inbox/", "by": "kind"}}],
        ),
        (
            f"{_PAPERS}\nrecipes/: 12 files, like tenmoku.md",
            "which of my recipes call for cobalt?",
            [{"find_files": {"path": "recipes/", "containing": "cobalt", "show": "list"}}],
        ),
        (
            _SHOTS,
            "swap the spaces in the shot names for dashes",
            [{"rename_files": {"path": "studio/shots/", "old": " ", "new": "-"}}],
        ),
        (
            "recipes/: 12 files, like tenmoku.md",
            "we buy from Brack now, not Arlen Clay. fix that in all the recipes",
            [{"replace_text": {"path": "recipes/", "old": "Arlen Clay", "new": "Brack"}}],
        ),
        (
            f"{_LOGS}\nkiln/settings.ini\nPapers/sales-may.csv\nPapers/clay stock.xlsx",
            "how many bags of porcelain are left?",
            [{"open": {"path": "Papers/clay stock.xlsx"}}],
        ),
        (
            _INBOX,
            "how many PDFs over 5 MB have I got in the inbox",
            [
                {
                    "find_files": {
                        "path": "Inbox/",
                        "name": "*.pdf",
                        "larger_than": "5 MB",
                        "show": "count",
                    }
                }
            ],
        ),
        (
            f"{_PAPERS}\n{_SHOTS}",
            "zip up the orders as for-wen.zip",
            [{"pack": {"source": "Papers/Orders/", "target": "for-wen.zip"}}],
        ),
        (
            _SHOTS,
            "put the date in front of each shot's name",
            [
                {
                    "rename_files": {
                        "path": "studio/shots/",
                        "kind": "images",
                        "template": "{date}_{name}",
                    }
                }
            ],
        ),
        (
            f"{_INBOX}\n{_SHOTS}",
            "I've saved some shots twice. keep one of each",
            [{"delete_file": {"path": "studio/shots/", "only": "duplicates"}}],
        ),
        (
            f"{_INBOX}\nInbox/cones.zip\nInbox/fonts.zip",
            "extract the cone charts I got",
            [{"unpack": {"source": "Inbox/cones.zip"}}],
        ),
        (
            f"Papers/: price list.odt\n{_PAPERS}",
            "I need a Fair folder under papers, with stall and flyers in it",
            [{"make_folder": {"path": "Papers/Fair/", "inside": ["stall", "flyers"]}}],
        ),
        (
            f"{_LOGS}\nspare/\nkiln/settings.ini",
            "keep a copy of the kiln settings in spare",
            [{"copy_file": {"source": "kiln/settings.ini", "target": "spare/"}}],
        ),
        (
            _LOGS,
            "how often does OVERHEAT turn up in the logs",
            [
                {
                    "find_files": {
                        "path": "kiln/logs/",
                        "containing": "OVERHEAT",
                        "show": "matching lines",
                    }
                }
            ],
        ),
        (
            f"{_INBOX}\n{_PAPERS}",
            "where did the warranty for my wheel get to",
            [{"find_files": {"path": "./", "name": "warranty", "show": "list"}}],
        ),
        (
            _INBOX,
            "anything new in the inbox this past fortnight?",
            [{"find_files": {"path": "Inbox/", "newer_than": "14 days", "show": "list"}}],
        ),
        (
            "clips/: 8 files, like wheel (draft).mp4",
            "they all say (draft), which is silly. lose that",
            [{"rename_files": {"path": "clips/", "old": "(draft)", "new": ""}}],
        ),
        (
            f"{_LOGS}\nPapers/scans/: 11 files, like scan001.pdf",
            "one of the scans is the kiln's guarantee. which?",
            [{"find_files": {"path": "Papers/scans/", "containing": "guarantee", "show": "list"}}],
        ),
        (
            _INBOX,
            "do I have the same thing saved twice anywhere? only tell me",
            [{"find_files": {"path": "./", "show": "duplicates"}}],
        ),
        (
            "Papers/Orders/: 9 files, like clay_01.pdf, tools_03.pdf",
            "give the clay, glaze and tools orders a folder each",
            [
                {
                    "sort_files": {
                        "path": "Papers/Orders/",
                        "by": "name",
                        "folders": ["clay", "glaze", "tools"],
                    }
                }
            ],
        ),
        (
            _SHOTS,
            "number the shots jar-1, jar-2, earliest first",
            [{"rename_files": {"path": "studio/shots/", "template": "jar-{n}", "order": "date"}}],
        ),
        (
            _INBOX,
            "make the inbox names lower case, with no spaces but dashes",
            [{"rename_files": {"path": "Inbox/", "old": " ", "new": "-", "case": "lower"}}],
        ),
        ("", "is this thing short of RAM?", [{"machine": {"about": ["memory", "processes"]}}]),
    ],
)


def _pick(request: str, meant: int, *sets: str) -> tuple[str, str, object]:
    return "\n".join(f"- {each}" for each in sets), request, {"files": sets[meant]}


PICKING = _guide(
    "Choose the set of files that the request is about, as JSON.",
    [
        _pick(
            "some clips have got in among the studio shots. put them in Films",
            2,
            "all 20 files in shots/",
            "the 14 images in shots/, like DSC_01.jpg",
            "the 6 videos in shots/, like MVI_7.mov",
        ),
        _pick(
            "zip up the fair folder for Wen",
            0,
            "all 9 files in Fair/",
            "the 2 files with fair in the name in Fair/, like fair map.png",
            "the 5 documents in Fair/, like stall.pdf",
        ),
        _pick(
            "bin the old firing records",
            1,
            "all 31 files in kiln/",
            "the 30 spreadsheets in kiln/, like fire-01.csv",
            "the 1 documents in kiln/, like readme.txt",
        ),
        _pick(
            "receipts are lying about all over the place, collect them in Tax",
            2,
            "only Inbox/receipt 4.pdf",
            "the 3 files with receipt in the name in Inbox/, like receipt 1.pdf",
            "the 8 files with receipt in the name in all folders, like receipt 1.pdf",
        ),
        _pick(
            "copy the 2019 orders to the stick",
            1,
            "all 12 files in Orders/",
            "the 7 files with 2019 in the name in Orders/, like order-2019-03.pdf",
        ),
        _pick(
            "pack up April's firing logs",
            0,
            "only those in kiln/logs/ that are from April 2019",
            "all 30 files in kiln/logs/",
        ),
        _pick(
            "and then bin the originals",
            0,
            "the same files that were just packed",
            "all files in kiln/logs/ with name *.log",
        ),
        _pick(
            "put every PDF from papers on the stick",
            0,
            "the 9 .pdf files in Papers/, like order_02.pdf",
            "all 11 files in Papers/",
        ),
        _pick(
            "zip the kiln folder but leave out the tmp files",
            2,
            "the 2 .tmp files in kiln/, like a.tmp",
            "all 12 files in kiln/",
            "all but the 2 .tmp files in kiln/",
        ),
        _pick(
            "the supplier is Brack now, change it everywhere in my recipes",
            0,
            "every file in recipes/ that holds it",
            "only recipes/ash/oak.md",
        ),
        _pick(
            "move the tenmoku recipe to Favourites",
            0,
            "only recipes/tenmoku recipe.md",
            "the 5 files with recipe in the name in recipes/, like ash recipe.md",
        ),
        _pick(
            "move everything from the inbox into Old",
            0,
            "all 15 files in Inbox/",
            "the 4 images in Inbox/, like chart.png",
            "the 9 documents in Inbox/, like order_17.pdf",
        ),
    ],
)

_SALES = "Day: 2019-05-02, …\nBuyer: Wen, Kai, …\nItem: mug, urn, bowl\nPaid: 12.50, 80.00, …"
_BOOKS = "Date: 03/05/2019, …\nDetails: BRACK CLAY 0231, SALE, …\nAmount: -45.10, 120.00, …"
_PUPILS = "Name: Wen, Kai, …\nClass: wheel, glazing\nFee paid: yes, no\nPlaces: 1, 2, …"


def _query(where: list[str], calculate: str, group_by: str | None = None, **more: object) -> object:
    return {"where": where, "calculate": calculate, "group_by": group_by, **more}


ROWS = "rows"
QUERYING = _guide(
    "Turn the request into a query on the table, as JSON. `where` holds only the conditions that "
    f"the request asks for. `calculate` is {ROWS} to list or save them, or count, or the total, "
    "average, highest or lowest of a column. `group_by` is null unless a figure is wanted for each "
    "of several things.",
    [
        (
            _SALES,
            "what did the mugs bring in in May",
            _query(["Item = mug", "Day in May 2019"], "total Paid"),
        ),
        (_SALES, "add up my sales for each item", _query([], "total Paid", "Item")),
        (_PUPILS, "who still owes me?", _query(["Fee paid = no"], ROWS)),
        (_BOOKS, "how much have I spent at Brack", _query(["Details has brack"], "total Amount")),
        (
            _SALES,
            "save the sales over 50 as big.csv, dearest first",
            _query(["Paid > 50"], ROWS, sort_by="Paid descending", save_as="big.csv"),
        ),
        (_PUPILS, "wie viele sind im Drehkurs?", _query(["Class = wheel"], "count")),
        (_BOOKS, "what was my biggest expense", _query(["Amount < 0"], "lowest Amount")),
        (_SALES, "which month did I earn most?", _query([], "total Paid", "month of Day")),
        (_PUPILS, "how many places are paid for", _query(["Fee paid = yes"], "total Places")),
        (
            _PUPILS,
            "some are in twice. put a clean copy in pupils2.csv",
            _query([], ROWS, distinct=True, save_as="pupils2.csv"),
        ),
        (_SALES, "my three best sales", _query([], "highest Paid", top=3)),
    ],
)

_KILN = (
    "kiln.cone: 6\nkiln.vent.enabled: true\nkiln.alerts.0: wen\nfan.enabled: true\nfan.speed: 40"
)
SETTING = _guide(
    "Turn the request into changes to the settings that you are shown, as JSON. Change only what "
    "is asked for. Write each value in the form of the old one. Use add only for a setting that is "
    "not there yet, or to add to a list.",
    [
        (
            _KILN,
            "fire to cone 9 from now on and switch the vent off",
            [{"set": "kiln.cone", "to": "9"}, {"set": "kiln.vent.enabled", "to": "false"}],
        ),
        (
            "services.shop.image: shop:1.4\nservices.shop.ports.0: 81:80\n"
            "services.shop.environment.TZ: Asia/Seoul\nservices.db.ports.0: 5432:5432",
            "put the shop on port 8090, with Lima time, and bump it to 1.5",
            [
                {"set": "services.shop.ports.0", "to": "8090:80"},
                {"set": "services.shop.environment.TZ", "to": "America/Lima"},
                {"set": "services.shop.image", "to": "shop:1.5"},
            ],
        ),
        (_KILN, "give the fan a timeout of 30", [{"add": "fan.timeout", "to": "30"}]),
        (
            "LOG_LEVEL: info\nWAIT_SECONDS: 60",
            "warte 5 Minuten",
            [{"set": "WAIT_SECONDS", "to": "300"}],
        ),
        (_KILN, "alert kai too", [{"add": "kiln.alerts", "to": "kai"}]),
    ],
)
