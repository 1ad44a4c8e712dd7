import json
import signal

from agent_reach.bot.playground import SlackStandIn
from agent_reach.bot.testing.model import ScriptedModel
from agent_reach.bot.testing.office import only_chat
from tests.fakes.terminal import reach


async def test_sigterm_lets_a_running_turn_finish(tmp_path):
    async with SlackStandIn() as slack, ScriptedModel() as model:
        roles = {"all": {"members": "member", "scopes": "*"}}
        config = only_chat(slack) | {"model": {"base_url": model.url, "name": "m"}, "listen": 0, "roles": roles}
        (tmp_path / "reach.yml").write_text(json.dumps(config))
        async with reach("run", cwd=tmp_path) as terminal:
            await terminal.prints("Serving slack")
            await slack.connected()
            resume = model.will_pause("Nearly", " done.")
            thread = await slack.staff.mention("Hello")
            await model.asked()

            terminal.process.send_signal(signal.SIGTERM)
            await terminal.prints("Finishing")
            resume.set()
            assert await terminal.ends() == 0

        assert (await thread.answer()).markdown == "Nearly done."
        assert {json.loads(line)["level"] for line in terminal.lines} == {"INFO"}
