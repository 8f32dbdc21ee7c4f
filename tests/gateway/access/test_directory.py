import pytest

from automation.refusal import Refusal
from channels.contract import Address


async def test_a_name_in_place_of_a_chat_id_is_refused_before_any_work_is_stored(world):
    with pytest.raises(Refusal, match="'ana' is not the id of a chat on telegram"):
        await world.run(world.core.directory.origin_for, Address("telegram", "ana"))
    assert await world.run(world.core.directory.origin_for, Address("telegram", "@news"))
