from automation.authority import narrowed
from automation.origin import Origin
from channels.contract import Address


def test_narrowing_keeps_what_both_lists_allow():
    for had, wanted, kept in [
        (None, None, None),
        (None, ["a"], ("a",)),
        (("a",), None, ("a",)),
        (("a", "b"), ["b", "c"], ("b",)),
        (("mail_*",), ["mail_read", "shell"], ("mail_read",)),
        (("mail_read", "shell"), ["mail_*"], ("mail_read",)),
        ((), ["*"], ()),
    ]:
        origin = Origin("main", "main/owner", "local:me", Address("local", "me"), tools=had)
        assert narrowed(origin, wanted).tools == kept
