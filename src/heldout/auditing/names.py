"""What a column's name hints at. A name only tips a balance: the data decide first."""

import re

_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")


def _any_of(words: str, chinese: str) -> re.Pattern[str]:
    english = f"(?<![a-z])(?:{'|'.join(words.split())})s?(?![a-z])"
    return re.compile("|".join([english, *chinese.split()]))


ENTITY = _any_of(
    "id uid uuid key subject patient user customer client member person participant student "
    "speaker author account device session household family ticket userid",
    "编号 編號 患者 病人 用户 用戶 客户 客戶 会员 會員 学号 學號 受试者 受試者 账号 帳號",
)
CATEGORY = _any_of(
    "city town country state province county region district zone neighbou?rhood zip zipcode "
    "postcode type kind category class brand make model genre colou?r occupation job industry "
    "sector department product",
    "城市 国家 國家 省份 地区 地區 鄉鎮 乡镇 类型 類型 类别 類別 品牌 职业 職業 行业 行業",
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
    return pattern.search(_CAMEL_HUMP.sub(" ", name).lower()) is not None
