import pytest

from agent_reach.bot.playground.acts import NotPossible


def plain(text):
    return {"type": "plain_text", "text": text}


def button(label):
    return {"type": "button", "text": plain(label), "action_id": label.lower(), "value": "7"}


CARD = [
    {"type": "section", "text": plain("Ship it?")},
    {"type": "input", "block_id": "why", "label": plain("Reason"), "optional": True,
     "element": {"type": "plain_text_input", "action_id": "comment"}},
    {"type": "actions", "elements": [button("Approve"), button("Edit")]},
]  # fmt: skip
SHIPPED = {"text": plain("shipped"), "value": "1"}
FORM = {
    "type": "modal", "callback_id": "edit", "title": plain("Edit"), "submit": plain("Save"),
    "blocks": [
        {"type": "input", "block_id": "order_id", "label": plain("Order"),
         "element": {"type": "plain_text_input", "action_id": "v", "initial_value": "SO1"}},
        {"type": "input", "block_id": "status", "label": plain("Status"),
         "element": {"type": "static_select", "action_id": "v", "options": [SHIPPED]}},
    ],
}  # fmt: skip


@pytest.fixture
async def bot(slack, app, connect):
    @app.event("app_mention")
    async def ask(event, say):
        thread = event.get("thread_ts", event["ts"])
        if "ship" in event["text"]:
            await say(text="Ship it?", blocks=CARD, thread_ts=thread)
        else:
            await say(text="…", blocks=[{"type": "markdown", "text": f"**{event['text'][11:]}**"}], thread_ts=thread)

    @app.action("approve")
    async def approve(ack, body, client):
        await ack()
        channel, message, user = body["channel"]["id"], body["message"], body["user"]["id"]
        if user == slack.manager.id:
            reason = body["state"]["values"]["why"]["comment"]["value"]
            blocks = [
                {"type": "section", "text": plain(f"Done: {reason}")},
                {"type": "actions", "elements": [button("Undo")]},
            ]
            await client.chat_update(channel=channel, ts=message["ts"], text="Done", blocks=blocks)
        else:
            await client.chat_postEphemeral(channel=channel, user=user, thread_ts=message["thread_ts"], text="Not you")

    @app.action("edit")
    async def edit(ack, body, client):
        await ack()
        await client.views_open(trigger_id=body["trigger_id"], view=FORM)

    @app.view("edit")
    async def save(ack, view):
        if view["state"]["values"]["order_id"]["v"]["value"].startswith("SO"):
            await ack()
        else:
            await ack(response_action="errors", errors={"order_id": "No such order"})

    @app.event("app_home_opened")
    async def home(event, client):
        await client.views_publish(user_id=event["user"], view={"type": "home", "blocks": CARD})

    await connect()
    yield
    assert slack.violations == []


async def test_each_question_gets_its_own_answer(slack, bot):
    thread = await slack.staff.mention("one")
    assert (await thread.answer()).markdown == "**one**"
    await slack.staff.reply(thread, "two", mention=True)
    assert (await thread.answer()).markdown == "**two**"


async def test_a_card_stands_after_a_private_reply_and_changes_after_a_click_that_counts(slack, bot):
    thread = await slack.staff.mention("ship")
    card = await thread.card()
    assert card.buttons == ["Approve", "Edit"]

    await slack.staff.click(card, "Approve")
    assert (await thread.card()).text == card.text
    assert (await slack.staff.whisper()).text == "Not you"

    await slack.manager.click(card, "Approve", comment="paid")
    assert (await thread.card()).text == "Done: paid\nUndo"

    await slack.support.click(card, "Approve")
    assert (await slack.support.whisper()).text == "Not you"


async def test_a_form_opens_objects_and_closes(slack, bot, heard):
    await slack.staff.click(await slack.staff.open_home(), "Edit")
    form = await slack.staff.form()
    assert (form.title, form.fields) == ("Edit", {"Order": "SO1", "Status": ""})

    with pytest.raises(NotPossible, match="'Status' is required"):
        await slack.staff.submit(form)
    with pytest.raises(NotPossible, match="not among the choices"):
        await slack.staff.submit(form, status="lost")
    assert await slack.staff.submit(form, order="X", status="shipped") == {"order_id": "No such order"}
    assert await slack.staff.submit(form, status="shipped") == {}
    assert heard[-1]["view"]["state"]["values"]["status"]["v"]["selected_option"] == SHIPPED


async def test_a_timeout_shows_what_the_thread_holds(slack, bot):
    thread = await slack.staff.mention("hello")
    await thread.answer()
    with pytest.raises(TimeoutError, match=r"(?s)No new card.*bot: '\*\*hello"):
        await thread.card(timeout=0.01)


async def test_people_can_do_only_what_slack_lets_them(slack, bot):
    thread = await slack.staff.mention("hello")
    with pytest.raises(NotPossible, match="Guest is not in"):
        await slack.guest.mention("hello")
    with pytest.raises(NotPossible, match="only their own"):
        await slack.manager.delete(thread.messages[0])
    with pytest.raises(NotPossible, match="no button 'Approve'"):
        await slack.manager.click(await thread.answer(), "Approve")
