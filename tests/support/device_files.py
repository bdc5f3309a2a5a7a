"""Simulated recordings in the files of each device. Every preamble names Margaret Olsen."""

import json
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd

PRIVATE = ["Margaret", "Olsen", "1961-07-23", "SN4711"]
START = pd.Timestamp("2024-03-14")


def _series(seed, count, step, mean, spread):
    rng = np.random.default_rng(seed)
    level = mean * rng.uniform(0.8, 1.2) + spread * np.sin(np.arange(count) / 20 + rng.uniform(0, 6))
    return START + pd.to_timedelta(np.arange(count) * step, "s"), np.maximum(
        level + rng.normal(0, spread / 5, count), 0
    )


def _save(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\r\n".join([*lines, ""]), "utf-8", newline="")
    return path


def dexcom(folder, name="p1", seed=0, count=48):
    header = (
        "Index,Timestamp (YYYY-MM-DDThh:mm:ss),Event Type,Event Subtype,Patient Info,Device Info,Source Device ID,"
        "Glucose Value (mmol/L),Insulin Value (u),Carb Value (grams),Transmitter ID"
    )
    rows = [",FirstName,,Margaret,,,,,,", ",LastName,,Olsen,,,,,,", ",DateOfBirth,,1961-07-23,,,,,,"]
    rows.append(",Alert,High,,,Margaret's iPhone,11.1,,,")
    for time, value in zip(*_series(seed, count, 300, 15, 9), strict=True):
        subtype, cell = ("High", "High") if value > 22.2 else ("", f"{value:.1f}")
        rows.append(f"{time:%Y-%m-%dT%H:%M:%S},EGV,{subtype},,,Margaret's iPhone,{cell},,,SN4711")
    return _save(folder / f"{name}.csv", [header, *(f"{index},{row}" for index, row in enumerate(rows, 1))])


def libreview(folder, name="p1", seed=0, count=48):
    lines = ["Glukose-Werte,Erstellt am,20-03-2024 10:00 UTC,Erstellt von,Margaret Olsen", "Margaret Olsen,1961-07-23"]
    lines.append("Gerät,Seriennummer,Gerätezeitstempel,Aufzeichnungstyp,Glukosewert-Verlauf mg/dL,Glukose-Scan mg/dL")
    for row, (time, value) in enumerate(zip(*_series(seed, count, 900, 130, 40), strict=True)):
        lines.append(f"FreeStyle LibreLink,SN4711,{time:%d-%m-%Y %H:%M},0,{value:.0f},")
        if row % 24 == 10:
            lines.append(f"FreeStyle LibreLink,SN4711,{time + pd.Timedelta('4min'):%d-%m-%Y %H:%M},1,,{value:.0f}")
    return _save(folder / f"{name}.csv", lines)


def actigraph(folder, name="p1", seed=0, count=48):
    """With no column names and no times."""
    lines = [
        "------------ Data File Created By ActiGraph GT3X+ ActiLife v6.13.4 date format M/d/yyyy Filter Normal ------",
        *("Serial Number: SN4711", "Start Time 00:00:00", "Start Date 3/14/2024", "Epoch Period (hh:mm:ss) 00:10:00"),
        *("Download Time 10:00:00", "Download Date 3/20/2024", "Current Memory Address: 0"),
        *("Current Battery Voltage: 4.01     Mode = 13", "-" * 50),
    ]
    counts = _series(seed, count, 600, 900, 800)[1].astype(int)
    return _save(folder / f"{name}.csv", [*lines, *(f"{each},{each // 2},{each // 3},{each // 20}" for each in counts)])


def agd(folder, name="p1", seed=0, count=48):
    times, counts = _series(seed, count, 600, 900, 800)
    ticks = ((times - pd.Timestamp(0)).total_seconds().astype("int64") + 62_135_596_800) * 10**7
    settings = {"epochlength": "600", "subjectname": "Margaret Olsen", "deviceserial": "SN4711", "devicename": "GT9X"}
    folder.mkdir(exist_ok=True)
    with closing(sqlite3.connect(folder / f"{name}.agd")) as database:
        pd.DataFrame(settings.items(), columns=["settingName", "settingValue"]).to_sql(
            "settings", database, index=False
        )
        data = pd.DataFrame({"dataTimestamp": ticks, "axis1": counts.round(), "steps": (counts / 20).round()})
        data.to_sql("data", database, index=False)
    return folder / f"{name}.agd"


def awd(folder, name="p1", seed=0, count=48):
    counts = _series(seed, count, 300, 300, 280)[1].astype(int)
    epochs = [f"{each} , {each / 4:.2f}{' M' * (row % 40 == 1)}" for row, each in enumerate(counts)]
    return _save(
        folder / f"{name}.AWD", ["Margaret Olsen", "14-Mar-2024", "00:00", " 20 ", "62", "LSN4711", "F", *epochs]
    )


def actiware(folder, name="p1", seed=0, count=48):
    """In French, with statistics above the epochs."""
    lines = [
        '"Fichier d\'exportation Actiware (Version 05.00)"',
        *('"Identité :","Olsen"', '"Nom complet :","Margaret Olsen"', '"Date de naissance :","1961-07-23"', ""),
        *('"Date de début de la collecte des données :","14/03/2024"', '"Longueur de la période :","600","secondes"'),
        *("", '"----- Statistiques -----"', "", '"Type","Date de début","Durée"', '"REPOS","14/03/2024","SN4711"'),
        *("", '"----- Données période par période -----"', ""),
        *('"Ligne","Date","Heure","Activité","Lumière blanche","Statut de l\u2019intervalle",', ""),
    ]
    for row, (time, value) in enumerate(zip(*_series(seed, count, 600, 300, 280), strict=True), 1):
        status = "REPOS" if time.hour < 6 else "ACTIVITÉ"
        lines.append(f'"{row}","{time:%d/%m/%Y}","{time:%H:%M:%S}","{value:.0f}","{value / 3:.2f}","{status}",')
    return _save(folder / f"{name}.csv", lines)


def empatica(folder, name="p1", seed=0, count=48):
    start, session = f"{START.timestamp():.6f}", folder / name / "1710374400_A0123B"
    pulse = _series(seed, count, 1, 70, 10)[1]
    _save(session / "HR.csv", [start, "1.000000", *(f"{each:.2f}" for each in pulse)])
    _save(session / "EDA.csv", [start, "4.000000", *(f"{each:.6f}" for each in _series(seed, 4 * count, 1, 2, 1)[1])])
    beats = 60 / pulse
    _save(session / "IBI.csv", [f"{start}, IBI", *map("{:.6f},{:.6f}".format, np.cumsum(beats), beats)])
    return session


def fitbit(folder, name="p1", seed=0, count=20):
    """In pounds and miles."""
    days, steps = _series(seed, count, 86_400, 8_000, 3_000)
    lines = ["Body", "Date,Weight,BMI,Fat"]
    lines += [
        f'"{day:%Y-%m-%d}","{150 + seed + row % 3 / 2}","{22 + seed / 7:.2f}","0"' for row, day in enumerate(days)
    ]
    lines += ["", "Activities"]
    lines.append(
        "Date,Calories Burned,Steps,Distance,Floors,Minutes Sedentary,Minutes Lightly Active,Minutes Fairly Active,"
        "Minutes Very Active,Activity Calories"
    )
    for day, each in zip(days, steps.astype(int), strict=True):
        cells = [
            f"{1_700 + each // 20:,}",
            f"{each:,}",
            f"{each / 2_200:.2f}",
            each // 900,
            700,
            200,
            20,
            10,
            each // 20,
        ]
        lines.append(",".join(f'"{cell}"' for cell in (f"{day:%Y-%m-%d}", *cells)))
    return _save(folder / f"{name}.csv", lines)


def fitbit_archive(folder, name="p1", seed=0, count=48):
    files = folder / name / "Takeout/Fitbit/Global Export Data"
    stamps = [
        (f"{time:%m/%d/%y %H:%M:%S}", int(each)) for time, each in zip(*_series(seed, count, 60, 70, 20), strict=True)
    ]
    stages = {"summary": {"deep": {"minutes": 70}, "light": {"minutes": 250}, "rem": {"minutes": 90}}}
    night = {"logId": 1, "startTime": "2024-03-14T23:10:00.000", "endTime": "2024-03-15T06:40:00.000", "levels": stages}
    contents = {
        "steps": [{"dateTime": time, "value": str(each)} for time, each in stamps],
        "heart_rate": [{"dateTime": time, "value": {"bpm": each, "confidence": 2}} for time, each in stamps],
        "sleep": [night | {"minutesAsleep": 410, "minutesAwake": 40, "timeInBed": 450}],
    }
    for kind, records in contents.items():
        _save(files / f"{kind}-2024-03-14.json", [json.dumps(records)])
    return files


WRITERS = {
    dexcom: "dexcom",
    libreview: "libreview",
    actigraph: "actigraph",
    agd: "actigraph",
    awd: "actiwatch",
    actiware: "actiware",
    empatica: "empatica",
    fitbit: "fitbit",
    fitbit_archive: "fitbit",
}
"""Each with the importer that must read what it writes."""
