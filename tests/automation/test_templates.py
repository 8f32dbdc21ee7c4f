import pytest

from automation.refusal import Refusal
from automation.templates import check, render

DATA = {"order": {"items": [{"n": 2}, {"n": 3}], "note": "{{ 7 * 7 }}", "paid": True, "tip": None}}


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("{{ '10' > 9 }} {{ 3 == ' 3.0' }} {{ '1.10' == '1.1' }}", "true true false"),
        ("{{ '10' > '9' }} {{ 3 < '5' < 10 }} {{ 3 < '5' < 4 }}", "true true false"),
        ("{{ '5' * 2 }} {{ '5' + '1.5' }} {{ '5' ~ 1 }} {{ 'a' + '1' }}", "10 6.5 51 a1"),
        ("{{ '5' is odd }} {{ 6 is divisibleby '3' }} {{ '7' % 4 }}", "true true 3"),
        ("{{ order.note[:4] ~ order.paid ~ order.tip }}", "{{ 7true"),
        ("{{ order.note }}", "{{ 7 * 7 }}"),
        ("{{ order.items | map(attribute='n') | sum * 2 }}", "10"),
        ("{% for i in order.items %}{{ loop.index }}:{{ i.n }} {% endfor %}", "1:2 2:3 "),
        ("{% for k, v in order.items[0] | items %}{{ k }}={{ v }}{% endfor %}", "n=2"),
        ("{{ order.paid }} {{ order.tip }} {{ order.items[1] }}", 'true  {"n":3}'),
        ("{{ order.a.b | default('none') }} {{ order.a is defined }}", "none false"),
        ("{% set x = '[1, 2]' | fromjson %}{{ x | join('+') }}", "1+2"),
        ("{{ 'a b' | split | last | replace('b', 'c') }} {{ (2 / 3) | round(2) }}", "c 0.67"),
    ],
)
def test_what_people_write(source, expected):
    assert render(source, DATA) == expected


def test_only_values_are_escaped():
    assert render("a {{ order.note }}", DATA, lambda text: f"<{text}>") == "a <{{ 7 * 7 }}>"


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("{{ order.total }}", "'total' is undefined"),
        ("{{ [nothing] }}", "'nothing' is undefined"),
        ("{{ order.__class__ }}", "'__class__' is undefined"),
        ("{{ order.note.upper() }}", "use a filter"),
        ("{% include 'config.toml' %}", "the only tags"),
        ("{{ 'a' | center(99) }}", "no filter 'center'"),
        ("a\n{{ order", "line 2"),
        ("{{ 1 / 0 }}", "division by zero"),
        ("{{ 'a' * 10 ** 12 }}", "more than 2,000,000"),
        ("{{ 9 ** 99999999 }}", "too large a number"),
        ("{{ '%99999999999d' % 1 }}", "numbers only"),
        ("{{ '%99999999999d' is odd }}", "numbers only"),
        ("{% set a = 'a' * 10 ** 6 %}{{ a" + "~a" * 2000 + " }}", "more than 2,000,000"),
        ("{% set a = 'a' * 10 ** 6 %}" + "{% set a = a[1:] %}" * 110, "add up to more than"),
        ("{{ ('a' * 99999) | replace('a', 'a' * 99999) }}", "more than 2,000,000"),
        ("{% set a = 'a' %}" + "{% set a = a ~ a %}" * 40, "more than 2,000,000"),
        ("{% for a in range(999) %}{% for b in range(999) %}{% endfor %}{% endfor %}", "loops"),
        ("{% for a in range(999) %}{{ 'a' * 999 }}{% endfor %}", "more than 200,000"),
        ("{{ ([[1]] * 9) | sum(start=[]) }}", "start"),
        ("{{ 'a' | trim('b' * 101) }}", "up to 100"),
        ("{{" + "(" * 2000 + "1" + ")" * 2000 + "}}", "nested too deeply"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_template_is_refused_with_its_reason(source, reason):
    with pytest.raises(Refusal, match=reason):
        render(source, DATA)


@pytest.mark.parametrize("slow", ["reject('in', many)", "sort(attribute='a.' * 9999)"])
def test_the_time_limit_holds_inside_a_filter(slow, monkeypatch):
    monkeypatch.setattr("automation.templates.limits.CPU_SECONDS", 0.03)
    with pytest.raises(Refusal, match="takes too long"):
        render(f"{{% set many = range(9999) %}}{{{{ many | {slow} }}}}", {})


def test_check_knows_what_a_template_reads():
    source = "{% for x in steps['a-b'].output %}{{ x.y }}{% endfor %}{{ input }}"
    assert check(source, ["steps", "input"]) == {("steps", "a-b", "output"), ("input",)}
    with pytest.raises(Refusal, match="'input' is not defined; there is steps"):
        check(source, ["steps"])
