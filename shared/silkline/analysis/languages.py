"""The language of a page: as declared, else by its script and its commonest words.

Detection only has to choose a stemmer. The libraries for it need 100 MB of memory, or a compiler on some platforms.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection

from silkline.analysis.words import words_of
from silkline.model.language_tags import primary_tag

# They write a compound as one word.
JOINING_LANGUAGES = frozenset("de nl af sv da no nb nn is fo fi et hu lb".split())
_SAMPLE_LENGTH = 250
_BY_SCRIPT = {
    "CJK": "zh", "HANGUL": "ko", "THAI": "th", "GREEK": "el", "HEBREW": "he", "ARMENIAN": "hy", "TAMIL": "ta",
    "ARABIC": "ar", "DEVANAGARI": "hi", "CYRILLIC": "ru",
}  # fmt: skip
_FUNCTION_WORDS = {
    "en": "the of and to in is that for with are this it as be on by or from an not was which you can a if at",
    "fr": "le la les de des du et est un une dans que qui pour sur pas au aux par ce il sont avec en l d vous à",
    "es": "el la los las de del y en que es un una por con para se no su al lo como más son a pero este",
    "pt": "o a os as de do da dos das e em que é um uma para com não no na por se mais são ao você",
    "it": "il lo la le gli i di del della e che è un una per con non in si da sono nel al dei l più anche",
    "ca": "el la els les de del i que és un una per amb no en es a als dels més aquest l d són",
    "ro": "și şi de la în un o cu pe este care nu să din pentru sunt mai se a al sau că",
    "de": "der die das und ist nicht ein eine zu den mit von auf für im dem des sich auch sind werden in sie wird",
    "nl": "de het een en van is dat op te voor met zijn niet in aan er ook als wordt worden bij naar je",
    "sv": "och att det som en ett är på för med av den till inte har om i de kan från så",
    "da": "og at det som en et er på for med af den til ikke har om i de kan fra hvad blev efter nogle",
    "no": "og å det som en et er på for med av den til ikke har om i de kan fra hva ble etter noen",
    "fi": "ja on ei että se oli ovat kuin mutta myös tai joka hän sen kun ole voi jos tämä sekä",
    "et": "ja on ei et see oli ka kui mis või oma ning aga seda kes siis kõik",
    "hu": "a az és hogy nem egy is van meg de ez vagy csak már volt mint kell által",
    "tr": "ve bir bu için ile da de olarak olan çok daha gibi en veya ama değil her",
    "cs": "a se na je v že s z do pro to jako jsou nebo které který ale by k při také",
    "pl": "i w się na z do nie że jest to o jak od po dla przez są lub oraz który być",
    "lt": "ir yra kad su į iš ar tai buvo kaip bet taip nuo apie arba jo",
    "id": "yang dan di ini itu dengan untuk dari tidak dalam akan pada adalah ke juga atau",
    "vi": "và của là các có được trong một cho không những với này để người",
    "eu": "eta da ez bat du dira ere izan baina edo hau zen dute bere",
    "ga": "agus an na ar is le sa go ag bhí tá ní sé seo atá chun",
    "eo": "la kaj de en estas al ne por kun ke kiu ĉi sed pri estis",
    "hr": "i je u se na da za su od s koji koja što kao ili nije će iz biti",
    "ru": "и в не на что с по как это для из от к но или он его был при также",
    "uk": "і в не на що з по як це для із від до але або він його був при також та є",
    "bg": "и в не на че с по като това за от да се е са ще или той към също",
    "sr": "и у не на да са по као ово за од се је су ће или који што из није",
    "ar": "في من على أن إلى عن مع هذا التي الذي هذه أو",
    "fa": "در از به که این را با است برای آن یک می",
    "hi": "के है में की और से को का एक यह हैं पर",
    "ne": "र छ मा को पनि हो छन् भएको लागि यो गर्न थियो",
}
_LANGUAGES_OF: defaultdict[str, list[str]] = defaultdict(list)
for _language, _words in _FUNCTION_WORDS.items():
    for _word in _words.split():
        _LANGUAGES_OF[_word].append(_language)
_ENGLISH_QUESTION_WORDS = frozenset(
    "what when where who whom whose why how do does did has have had been were will would should could there their "
    "they these those its i my me we our than then so such some any about into but".split()
)
_OTHER_LETTER = re.compile("[\u00c0-\u1fff\u3000-\ud7ff]")


def language_of(text: str, declared: str = "") -> str:
    """Empty if there is no telling."""
    tag = primary_tag(declared)
    if tag and tag != "en":
        return tag
    # Templates say "en" whatever is written in them, so that claim yields to strong evidence.
    step = max(len(text) // 3, _SAMPLE_LENGTH)
    sample = " ".join(text[start : start + _SAMPLE_LENGTH] for start in range(0, len(text), step)).lower()
    if tag and not _OTHER_LETTER.search(sample):
        return tag
    words = words_of(sample)
    votes = Counter(language for word in set(words) for language in _LANGUAGES_OF.get(word, ()))
    if not sample.isascii() and (by_script := _by_script(words, votes)):
        return by_script
    best, count = max(votes.items(), key=lambda vote: (vote[1], -_RANK[vote[0]]), default=("", 0))
    # Code and tables are full of single letters, which are function words somewhere.
    evidence = sum(len(word) > 1 and best in _LANGUAGES_OF.get(word, ()) for word in set(words))
    is_clear = count >= votes["en"] + (4 if tag else 1) and evidence >= min(3, 1 + len(words) // 20)
    return best if is_clear else tag or ("en" if votes["en"] > 1 or best == "en" else "")


_RANK = {language: rank for rank, language in enumerate(_FUNCTION_WORDS)}


def script_of(word: str) -> str:
    return unicodedata.name(word[0], "").partition(" ")[0]


def _by_script(words: list[str], votes: Counter[str]) -> str:
    scripts = Counter(script_of(word) for word in words if not word.isascii())
    kana = scripts.pop("HIRAGANA", 0) + scripts.pop("KATAKANA", 0)
    script, count = max(scripts.items(), key=lambda item: item[1], default=("", 0))
    if kana and 5 * (kana + scripts["CJK"]) > len(words):
        return "ja"
    if script not in _BY_SCRIPT or 4 * count < len(words):
        return ""
    rivals = [language for language in _FUNCTION_WORDS if script_of(_FUNCTION_WORDS[language]) == script]
    return max(rivals, key=votes.__getitem__, default=_BY_SCRIPT[script])


def is_function_word(word: str, languages: Collection[str]) -> bool:
    """As typed: `IN` and `ON` in capitals are probably keywords."""
    if len(word) > 1 and word.isupper():
        return False
    lower = word.lower()
    return any(language in languages for language in _LANGUAGES_OF.get(lower, ())) or (
        "en" in languages and lower in _ENGLISH_QUESTION_WORDS
    )
