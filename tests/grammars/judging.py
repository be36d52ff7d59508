"""What the tests of each vendor's grammar share."""

from fabricgen.network.parse import read_network


def syntax_errors(build):
    return sorted({issue.message for issue in read_network(build).issues if issue.kind == "syntax"})


def skipped_checks(verdict):
    return {check.id for check in verdict.unverified}


def misspellings(word):
    """With a letter left out, and with two letters swapped."""
    middle = len(word) // 2
    swapped = word[: middle - 1] + word[middle] + word[middle - 1] + word[middle + 1 :]
    return [
        wrong
        for wrong in (word[:middle] + word[middle + 1 :], swapped)
        if len(wrong) > 2 and wrong != word
    ]
