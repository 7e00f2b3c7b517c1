import pytest

from samemodel.models.text import Codec
from tiny import BOS, END, EOS, TEMPLATES, tiny_tokenizer

DATE = "2024-07-26"


def rendered(tokenizer, system_prompt=None):
    return tokenizer.decode(Codec(tokenizer, DATE, system_prompt).prompt("Hello"))


def with_template(template):
    tokenizer = tiny_tokenizer()
    tokenizer.chat_template = template
    return tokenizer


def test_a_prompt_is_the_templates_own_encoding():
    tokenizer = tiny_tokenizer()
    own = tokenizer.apply_chat_template([{"role": "user", "content": "Hello"}], add_generation_prompt=True)
    assert Codec(tokenizer, DATE).prompt("Hello") == own["input_ids"]


@pytest.mark.parametrize("template", TEMPLATES)
def test_a_prompt_has_one_bos_and_a_response_none(template):
    codec = Codec(tiny_tokenizer(template), DATE)
    assert codec.prompt("Hello")[0] == BOS
    assert (codec.prompt("Hello") + codec.response("Hi")).count(BOS) == 1


@pytest.mark.parametrize(
    "today",
    [
        "{{ strftime_now('%d %b %Y') }}",
        '{% if strftime_now is defined %}{{ strftime_now("%d %b") + strftime_now( " %Y" ) }}{% endif %}',
        "{% if date_string is defined %}{{ date_string }}{% else %}today{% endif %}",
    ],
)
def test_a_template_prints_the_fixed_date(today):
    assert rendered(with_template(today + TEMPLATES["chat"])).startswith("26 Jul 2024<bos>")


def test_a_system_prompt_takes_the_system_role():
    assert rendered(tiny_tokenizer(), "Be brief.") == (
        "<bos><turn>system\nBe brief.<end>\n<turn>user\nHello<end>\n<turn>assistant\n"
    )


@pytest.mark.parametrize(
    "template",
    [TEMPLATES["no_system"], TEMPLATES["chat"].replace("in messages", "in messages if m.role != 'system'")],
    ids=["refuses", "drops"],
)
def test_with_no_system_role_it_opens_the_users_turn(template):
    assert rendered(with_template(template), "Be brief.") == (
        "<bos><turn>user\nBe brief.\n\nHello<end>\n<turn>assistant\n"
    )


def test_with_no_template_the_prompt_is_raw_text():
    assert rendered(tiny_tokenizer(None)) == "<bos>Hello"
    assert rendered(tiny_tokenizer(None), "Be brief.") == "<bos>Be brief.\n\nHello"


@pytest.mark.parametrize(("template", "token"), [("chat", END), ("no_system", END), (None, EOS)])
def test_the_end_of_turn_is_the_templates_own_or_else_the_eos(template, token):
    assert Codec(tiny_tokenizer(template), DATE).end_of_turn == [token]


@pytest.mark.parametrize("character", "é語🙂")
def test_a_character_cut_in_half_is_dropped(character):
    codec = Codec(tiny_tokenizer(), DATE)
    tokens = codec.response(f"so {character}")
    assert codec.normalise(codec.decode(tokens)) == f"so {character}"
    for missing in range(1, len(character.encode())):
        assert codec.normalise(codec.decode(tokens[:-missing])) == "so"


@pytest.mark.parametrize(
    ("text", "normalised"),
    [
        (" Hi ,  you\n", "Hi ,  you"),
        ("Hi<end>\n<eos>", "Hi"),
        ("<e<eos>nd>Hi", "Hi"),
        ("a\ufffdb \ufffd \ufffd", "a\ufffdb"),
        (" \n<eos>", ""),
    ],
)
def test_normalising_drops_only_what_servers_disagree_on(text, normalised):
    assert Codec(tiny_tokenizer(), DATE).normalise(text) == normalised
