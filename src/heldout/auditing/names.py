"""What a column's name hints at. A name only tips a balance: the data decide first."""

import re
from typing import Literal

from heldout.tables.names import as_words

KeyKind = Literal["entity", "id", "category"]


def _any_of(words: str, chinese: str) -> re.Pattern[str]:
    english = f"(?<![a-z])(?:{'|'.join(words.split())})s?(?![a-z])"
    return re.compile("|".join([english, *chinese.split()]))


def _ending_in(words: str, chinese: str) -> re.Pattern[str]:
    return re.compile(rf"(?:{_any_of(words, chinese).pattern})[\W\d_]*$")


# The last word says what a column holds: `customer_age` names no customer.
_ENTITY = _ending_in(
    "subject patient user customer client member person participant student speaker author "
    "account session household ticket userid",
    "患者 病人 用户 用戶 客户 客戶 会员 會員 学号 學號 受试者 受試者 账号 帳號",
)
_CATEGORY = _ending_in(
    "city town country state province county region district zone neighbou?rhood zip zipcode "
    "postcode postal area type kind category subcategory class segment brand make model genre "
    "colou?r occupation job industry sector department product status level grade channel",
    "城市 国家 國家 省份 地区 地區 鄉鎮 乡镇 类型 類型 类别 類別 品牌 职业 職業 行业 行業 "
    "等级 等級",
)
_PRODUCT = _ending_in("product", "")
# These come in small numbers too, and may then be ordinary categories.
_FEW_OR_MANY = _ending_in(
    "firm hospital clinic school shop store farm device family",
    "企业 企業 医院 醫院 学校 學校 门店 門店",
)
_ID = _ending_in("id uid uuid key", "编号 編號")
_ID_FIRST = re.compile(r"^id[\W_]+")
_LABEL = _ending_in("no nr num number code name ref hash", "号 號 姓名 名称 名稱 代码 代碼")
_MEASURE = _any_of("per age price cost fee dist distance km mile time year month day hour", "")
_AMOUNT = re.compile(
    r"^(n|no|num|number|count|total)[\W_]|s[\W\d_]*$|s[\W_](as|by|in|to|with)[\W_]|"
    + _MEASURE.pattern
)
PERIOD = _any_of(
    "date datetime time timestamp period year yr quarter month week day epoch era wave",
    "日期 时间 時間 年月 年份 年度 月份 季度 期数 期數",
)
BARE_PERIOD = re.compile(
    r"^(time|date|year|quarter|month|week|day|era|wave)[\W_]*(id|no|idx|index|step)?$|period|期数|期數"
)
NOT_WHEN = _any_of(
    "birth birthday birthdate dob born built build constructed construction remod founded "
    "manufactured? age since per of duration num number count total spent",
    "出生 生日 建成 建築完成 建筑完成 年龄 年齡",
)
COORDINATE = _any_of("lat latitude lon lng long longitude", "经度 經度 纬度 緯度")


def hints(pattern: re.Pattern[str], name: str) -> bool:
    return pattern.search(as_words(name)) is not None


def kind_of_key(name: str) -> KeyKind | None:
    """Whom or what a column's name says that it identifies. An `id` does not say of what."""
    words = as_words(name)
    stem = _ID_FIRST.sub("", _ID.sub("", words))
    is_id = stem != words
    # `account_no` is an account, but `num_accounts` and `age_account` are amounts.
    if any(_ENTITY.search(each) for each in (stem, _LABEL.sub("", stem))):
        return None if hints(_AMOUNT, name) and not is_id else "entity"
    # Products are kinds of thing, until there are so many that they need an id.
    if _CATEGORY.search(_LABEL.sub("", stem)) and not (is_id and _PRODUCT.search(stem)):
        return "category"
    is_one = _FEW_OR_MANY.search(_LABEL.sub("", stem)) and not hints(_AMOUNT, name)
    return "id" if is_id or is_one else None
