"""Exports with everything that version 0.1 read in another way. All content is fiction.

`python whole_exports.py DIR` writes them there. first_import.json holds the events that version 0.1
made of them.
"""

import json
import sys
from pathlib import Path

import import_sources as build
from support import jsonl, write

START = 1_770_000_000


def said(role, text, second=None, **more):
    content = {"content_type": "text", "parts": [text]}
    t = second and START + second
    return {"author": {"role": role}, "create_time": t, "content": content} | more


def call(recipient, **arguments):
    content = {"content_type": "code", "text": json.dumps(arguments)}
    return said("assistant", "", recipient=recipient, content=content)


def research(text):
    state = json.dumps({"status": "completed", "report_message": said("assistant", text)})
    return said("tool", "", metadata={"chatgpt_sdk": {"widget_state": state}})


def chatgpt(*messages, id="g1", title="Boat", start=START):
    mapping = {f"m{n}": {"parent": f"m{n - 1}", "message": m} for n, m in enumerate(messages)}
    return {"id": id, "title": title, "create_time": start, "mapping": mapping}


def tool(name, **input):
    return {"type": "tool_use", "name": name, "input": input}


def turn(sender, *content, **more):
    blocks = [{"type": "text", "text": c} if isinstance(c, str) else c for c in content]
    return {"sender": sender, "content": blocks} | more


def claude(*turns):
    stamped = [
        {"uuid": f"m{n}", "created_at": f"2026-03-02T10:00:{n:02}Z"} | each
        for n, each in enumerate(turns)
    ]
    return {"uuid": "c1", "name": "Minutes", "chat_messages": stamped}


def export(top, *conversations):
    return write(top, "conversations.json", json.dumps(conversations))


def chats(top):
    paste = {"file_name": "", "extracted_content": "We bought a dredger."}
    return export(
        top,
        chatgpt(
            said("user", "Where to sail? The password is heron42!", 10),
            said("assistant", "North. \ue200cite\ue202turn0search3\ue201", 7),
            said("user", "Write it down", 60),
            call("canmore.create_textdoc", name="Plan", content="Sail north with heron42."),
            said("assistant", "Written.", 62),
        ),
        claude(turn("human", "", attachments=[paste]), turn("assistant", "Noted.")),
    )


def entity(top, database="conversations.db"):
    day = "2025-03-02 09:00:0"
    build.database(
        top / "wick/data" / database,
        build.CONVERSATIONS_SCHEMA,
        messages=(
            "created_at channel author_name content is_lyra",
            [
                (f"{day}1", "terminal:s1", "Bram", "The password is heron42", 0),
                (f"{day}2", "terminal:s1", "Wick", "I typed heron42.", 1),
                (f"{day}3", "haven:porch", "Bram", "My passcode is 99-tern", 0),
                (f"{day}4", "haven:porch", "Wick", "I like the porch.", 0),
                (f"{day}5", "haven:porch", "Bram", "So do I.", 0),
            ],
        ),
        message_summaries=(
            "summary_text start_message_id end_message_id created_at",
            [("Bram logged in with heron42.", 1, 2, f"{day}6"), ("On the porch.", 3, 5, f"{day}7")],
        ),
    )
    entry = {"timestamp": "2025-03-02T04:00:00+00:00", "response": "The password is now gull77"}
    write(top, "wick/journals/2025-03-02.jsonl", jsonl(entry))
    return top / "wick"


if __name__ == "__main__":
    chats(Path(sys.argv[1])), entity(Path(sys.argv[1]))
