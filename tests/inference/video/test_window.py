from hypothesis import given
from hypothesis import strategies as st

from lsdgf.inference.video.window import Window


@given(st.dictionaries(st.integers(0, 30), st.booleans()), st.integers(0, 4), st.integers(0, 4))
def test_each_target_gets_its_window_and_no_more_is_held(frames, behind, ahead):
    window, due, places = Window(behind, ahead), [], sorted(frames)
    for place in places:
        due += window.add(place, place, place if frames[place] else None)
        assert len(window._views) <= behind + ahead + 1
        assert len(due) == sum(frames[each] for each in places if each + ahead <= place)
    due += window.finish()
    assert [each.target for each in due] == [place for place in places if frames[place]]
    for each in due:
        assert each.views == [p for p in places if -behind <= p - each.target <= ahead]
        assert each.views[each.index] == each.target
