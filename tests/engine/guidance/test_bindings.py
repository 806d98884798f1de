import pytest
from hypothesis import given
from hypothesis import strategies as st

from memsys.guidance.bindings import folded, has_phrase


@pytest.mark.parametrize(
    ("phrase", "text"),
    [
        ("deploy", "Please DEPLOY."),
        ("deploy", "redeploy it, then deploy"),
        ("ship it", "ok, ship\r\n  it!"),
        ("c++", "is it C++?"),
        ("--force", "git push --force"),
        ("a.*b (x", "try a.*b (x now"),
        ("café", "the cafe\u0301 opens"),
        ("don't push", "don’t push"),
        ("straße", "STRASSE"),
        ("连接池", "数据库连接池已满"),
        ("deploy", "请deploy一下"),
        ("デプロイ", "本番にﾃﾞﾌﾟﾛｲして"),
        ("배포", "배포를 해줘"),
        ("ฐานข้อมูล", "สำรองฐานข้อมูลก่อน"),
    ],
)
def test_a_whole_phrase_is_found(phrase, text):
    assert has_phrase(folded(text), phrase)


@pytest.mark.parametrize(
    ("phrase", "text"),
    [
        ("deploy", "the deployment"),
        ("deploy", "redeploy"),
        ("deploy", "pre-deploy"),
        ("deploy", "deploy_all"),
        ("ship it", "ship items"),
        ("ship it", "it can ship"),
        ("--force", "--force-with-lease"),
        ("a.*b", "a and b"),
        ("v1", "v1.2"),
        ("cafe", "cafe\u0301"),
        ("кот", "который"),
        ("连接池", "连接已满的池"),
        ("가", "각"),
    ],
)
def test_a_part_of_a_word_is_not(phrase, text):
    assert not has_phrase(folded(text), phrase)


@given(
    st.text(), st.text(st.characters(categories=["Lu", "Ll", "Nd", "Po"]), min_size=1), st.text()
)
def test_any_phrase_is_found_between_spaces(before, phrase, after):
    assert has_phrase(folded(f"{before} {phrase} {after}"), phrase)
