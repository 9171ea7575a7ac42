"""What the surveys of known bugs in clients and in servers have in common."""

import sys


def chosen_bugs(parser, words, bugs):
    """Those whose names hold one of the words, or with no words all."""
    for word in words:
        if not any(word in name for name in bugs):
            parser.error(f"no report has '{word}' in its name")
    return [bug for name, bug in bugs.items() if any(word in name for word in words or bugs)]


def exit_after_explaining(chosen, told_apart):
    """It fails if a bug is not told apart, and its entry does not say why."""
    others = [bug for bug in chosen if bug not in told_apart]
    for bug in others:
        print(f"Not {bug.report}: {bug.why_not or 'this is unexpected'}")
    sys.exit(not all(bug.why_not for bug in others))
