"""What people do and see in these scenes."""


def answers(thread):
    return [message.markdown for message in thread.bot_messages if message.markdown]


async def approve(fleet, thread):
    await fleet.slack.staff.click(await thread.card(button="Approve"), "Approve")
