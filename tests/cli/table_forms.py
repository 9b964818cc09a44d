"""The same five texts, in the forms that people save them in."""

import csv
import io
import json

TEXTS = ["the ferry", "", 'é, "渡"; a\tb', "at\nnoon", '"late" again']
IDS = ["007", "a", "b", "c", "d"]
LINES = [text.replace("\n", " ") for text in TEXTS]
PLAIN = "\n".join(LINES)
OBJECTS = [{"id": id, "text": text} for id, text in zip(IDS, TEXTS, strict=True)]
RECORDS = "\n".join(json.dumps(record, ensure_ascii=False) for record in OBJECTS)


def table(*header, delimiter=",", ending="\n", rows=None, **options):
    out = io.StringIO()
    writer = csv.writer(out, delimiter=delimiter, lineterminator=ending, **options)
    writer.writerows([header or ("id", "text"), *(rows or zip(IDS, TEXTS, strict=True))])
    return out.getvalue()


CSV = table()
HEADER, BODY = CSV.split("\n", 1)
FORMS = {
    "plain.txt": PLAIN + "\n",
    "no_last_newline.txt": PLAIN,
    "blank_lines_at_the_end.txt": PLAIN + "\n\n \n",
    "WINDOWS.TXT": "\ufeff" + PLAIN.replace("\n", "\r\n") + "\r\n",
    "old_mac.txt": PLAIN.replace("\n", "\r"),
    "stray_cr.txt": PLAIN.replace("the ", "the\r"),
    "no_extension": PLAIN,
    "utf16.txt": PLAIN.encode("utf-16"),
    "plain.jsonl": RECORDS + "\n",
    "windows.ndjson": "\ufeff" + RECORDS.replace("\n", "\r\n"),
    "blank_lines.jsonl": "\n" + RECORDS.replace("\n", "\n \n") + "\n\n",
    "other_case.jsonl": RECORDS.replace('"text"', '" Text"').replace('"id"', '"ID"'),
    "array.json": json.dumps(OBJECTS),
    "indented.json": json.dumps(OBJECTS, indent=2).replace("\n", "\r\n"),
    "strings.json": json.dumps(TEXTS),
    "lines.json": RECORDS,
    "array.jsonl": json.dumps(OBJECTS, indent=1),
    "utf32.json": b"\0\0\xfe\xff" + json.dumps(OBJECTS, ensure_ascii=False).encode("utf-32-be"),
    "plain.csv": CSV,
    "windows.csv": "\ufeff" + CSV.replace("\n", "\r\n"),
    "doubled_cr.csv": table(ending="\r\r\n"),
    "excel_for_mac.csv": table(ending="\r", quoting=csv.QUOTE_ALL),
    "no_last_newline.csv": CSV[:-1],
    "semicolons.csv": table(delimiter=";"),
    "tabs.csv": table(delimiter="\t"),
    "bars.csv": table(delimiter="|"),
    "plain.tsv": table(delimiter="\t"),
    "utf16.tsv": table(delimiter="\t").encode("utf-16"),
    "all_quoted.csv": "\ufeff" + table(quoting=csv.QUOTE_ALL),
    "spaces_before_quotes.csv": table(quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "header_in_another_case.csv": table(" ID", "\xa0Text "),
    "header_with_a_line_break.csv": table(
        "id", "text", "first\nseen", rows=[(*r.values(), "") for r in OBJECTS]
    ),
    "title.csv": "Ferry notes\n" + CSV,
    "title_with_a_comma.csv": "Notes, exported on Monday\n" + CSV,
    "title_from_a_spreadsheet.csv": "Ferry notes,\n,\n" + CSV,
    "title_of_two_cells.csv": "Exported,Monday\n\n" + CSV,
    "title_and_semicolons.csv": "Notes, all\n" + table(delimiter=";"),
    "excels_hint.csv": "sep=;\n" + table(delimiter=";"),
    "empty_rows.csv": f"\n{HEADER}\n,\n\n{BODY},\n , \n\n",
    "empty_columns.csv": table("id", "text", "", "", rows=[(*r.values(), "", "") for r in OBJECTS]),
    "delimiters_after_rows.csv": table(rows=[(*r.values(), "") for r in OBJECTS]),
    "one_column_under_excels_hint.csv": "sep=,\n" + table("text", rows=[[text] for text in TEXTS]),
    "one_column.csv": table("text", rows=[[text] for text in TEXTS]),
    "one_column_typed.csv": "Notes\n\nText\n" + PLAIN + "\n\n",
}
