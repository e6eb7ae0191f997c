from bench.speed.questions import questions
from humdex.indexer.index import open_index
from humdex.library import Library


def test_each_generated_question_finds_the_song_that_it_was_made_from(demo_index, tmp_path):
    by_feature = questions(open_index(demo_index), 2, tmp_path / "questions")
    titles = [question.words for question in by_feature.pop("Words of a title")]
    del by_feature["Three voices, 8 s"]  # meant to be hard, so that it is heard again as a mix
    with Library(demo_index) as library:
        for feature, asked in by_feature.items():
            answers = [
                library.search(each.clip, where=each.where) if each.clip else library.search_notes(each.notes)
                for each in asked
            ]
            assert [answer.matches[0].song.title for answer in answers] == titles, feature
