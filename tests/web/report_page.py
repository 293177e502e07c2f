"""Reading the report."""


def cells(page, kind):
    return page.locator(f".{kind} tbody tr").evaluate_all(
        "rows => rows.map(row => [...row.querySelectorAll('td')].map(cell => cell.innerText))"
    )
