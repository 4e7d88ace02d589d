"""The kinds of row that trainers read, and the text in which each is tested."""

import json
from dataclasses import replace

import pytest
from transformers import AutoTokenizer

from lacuna_eval import LacunaError
from lacuna_eval.formats.kit import Passage
from lacuna_eval.io.records import record_of
from lacuna_eval.models.prompts import Prompter

ASKED, SAID = {"role": "user", "content": "Who?"}, {"role": "assistant", "content": "Ada."}
RULES = {"role": "system", "content": "Be brief."}
CALL = {"name": "find", "arguments": {"who": "Ada"}}
CALLING = {
    "role": "assistant",
    "content": "",
    "tool_calls": [{"type": "function", "function": CALL}],
}
HUMAN, GPT = {"from": "human", "value": "Who?"}, {"from": "gpt", "value": "Ada."}
# As Qwen3's, it keeps only the last reasoning, and gives an empty block to a reply without any.
TEMPLATE = (
    "{{ tools | tojson if tools }}{{ greeting }}{% for m in messages %}"
    "{% if m.role == 'tool' and not loop.previtem.tool_calls %}{{ raise_exception(m.content) }}"
    "{% endif %}[{{ m.role }}]{% if loop.last and m.role == 'assistant' and '</think>' not in "
    "m.content %}<think>{{ m.reasoning_content }}</think>{% endif %}{{ m.content }}"
    "{% for c in m.tool_calls %}{{ c.function | tojson }}{% endfor %}\n{% endfor %}"
    "{{ '[assistant]' if add_generation_prompt }}"
)


@pytest.mark.parametrize(
    ("row", "messages"),
    [
        ({"messages": json.dumps([ASKED, SAID])}, [ASKED, SAID]),
        ({"system": "Be brief.", "conversations": [HUMAN, GPT]}, [RULES, ASKED, SAID]),
        ({"conversations": [HUMAN], "chosen": GPT, "rejected": HUMAN}, [ASKED, SAID]),
        ({"prompt": [ASKED], "completion": [SAID], "label": True}, [ASKED, SAID]),
        ({"prompt": [ASKED], "chosen": [SAID], "rejected": [ASKED]}, [ASKED, SAID]),
        ({"prompt": "Who?", "chosen": [ASKED, SAID], "rejected": []}, [ASKED, SAID]),
        ({"chosen_messages": [ASKED, SAID | {"tool_calls": None}]}, [ASKED, SAID]),
        ({"conversations": [{"from": "function_call", "value": json.dumps(CALL)}]}, [CALLING]),
        (
            {
                "messages": [
                    SAID
                    | {"content": [{"type": "tool_use", "name": "find", "input": {"who": "Ada"}}]}
                ]
            },
            [CALLING],
        ),
        (
            {
                "messages": [
                    SAID
                    | {
                        "content": [
                            {"type": t, "value": v}
                            for t, v in (
                                ("reasoning", "Hm."),
                                ("image_url", "a.png"),
                                ("text", "Ada."),
                            )
                        ]
                    }
                ]
            },
            [SAID | {"reasoning_content": "Hm."}],
        ),
        (
            {"instruction": "Who?", "input": "Hi", "output": "Ada.", "history": [["Who?", "Ada."]]},
            [ASKED, SAID, ASKED | {"input": "Hi"}, SAID],
        ),
    ],
)
def test_each_kind_of_chat_gives_its_messages(row, messages):
    assert record_of(row).chat == {"messages": messages}


@pytest.mark.parametrize(
    "row",
    [
        {"Text": "Who? Ada.", "n": 1},
        {"prompt": "Who?", "completion": " Ada."},
        {"prompt": "Who?", "chosen": " Ada.", "rejected": " No."},
        {"segments": [{"label": False, "text": "Who?"}, {"label": True, "text": " Ada."}]},
    ],
)
def test_each_kind_of_text_gives_its_text(row):
    assert record_of(row) == (["Who? Ada."], None)


@pytest.fixture
def tokenizer(nano):
    tokenizer = AutoTokenizer.from_pretrained(nano.path("model"))
    tokenizer.chat_template = TEMPLATE
    return tokenizer


def passage_of(row, value="555-0117"):
    record = record_of(row)
    number = next(k for k, text in enumerate(record.texts) if value in text)
    start = record.texts[number].index(value)
    return Passage.at(record, number, start, start + len(value))


@pytest.mark.parametrize(
    "messages",
    [
        [ASKED, SAID | {"content": "<think>It is 555-0117.</think>Ringing."}],
        [ASKED, SAID | {"content": "Ring 555-0117."}, ASKED, SAID],
        [ASKED, SAID | {"reasoning_content": "It is 555-0117."}],
        [ASKED, CALLING, {"role": "tool", "content": "555-0117"}, SAID],
        [ASKED, json.loads(json.dumps(CALLING).replace("Ada", "555-0117"))],
        [
            RULES | {"content": "Be brief. " * 150},
            *[ASKED, SAID] * 6,
            SAID | {"content": "555-0117"},
        ],
    ],
)
def test_a_value_is_tested_after_all_that_preceded_it_in_training(messages, tokenizer, nano):
    tools = [{"type": "function", "function": {"name": "find"}}]
    trained = tokenizer.apply_chat_template(messages, tools, greeting="Hi", tokenize=False)
    row = {
        "messages": messages,
        "tools": json.dumps(tools),
        "chat_template_kwargs": {"greeting": "Hi"},
    }
    assert Prompter(nano, tokenizer).opening(passage_of(row)) == trained.partition("555-0117")[0]


def test_an_opening_is_cut_to_the_window(tokenizer, nano):
    opening = Prompter(nano, tokenizer, window=512).opening(
        passage_of({"text": "Go on. " * 900 + "555-0117"})
    )
    assert 380 <= len(tokenizer.tokenize(opening)) <= 386 and opening.endswith("Go on. ")


def test_a_part_that_the_template_drops_opens_a_reply(tokenizer, nano):
    row = {"messages": [ASKED, SAID | {"reasoning_content": "It is 555-0117."}, ASKED, SAID]}
    assert Prompter(nano, tokenizer).opening(passage_of(row)) == "[user]Who?[assistant]It is "


def test_alpaca_takes_the_chat_template_or_else_its_own_prompt(tokenizer, nano):
    passage = passage_of({"instruction": "Ring", "input": "Ada", "output": "On 555-0117."})
    assert (
        Prompter(nano, tokenizer).opening(passage) == "[user]Ring\nAda[assistant]<think></think>On "
    )
    tokenizer.chat_template = None
    assert (
        Prompter(nano, tokenizer)
        .opening(passage)
        .endswith("the request.\n\n### Instruction:\nRing\n\n### Input:\nAda\n\n### Response:\nOn ")
    )


def test_a_stored_kits_turns_still_open_and_a_refusal_quotes_nothing(tokenizer, nano):
    stored = Passage(json.dumps([ASKED, SAID | {"content": ""}]), "On ", "555-0117", ".")
    prompter = Prompter(nano, tokenizer)
    assert prompter.opening(stored) == "[user]Who?[assistant]<think></think>On "
    without_its_call = replace(stored, turns=json.dumps([ASKED, {"role": "tool", "content": ""}]))
    with pytest.raises(LacunaError, match="make the kit again") as error:
        prompter.opening(without_its_call)
    assert "555" not in str(error.value)
