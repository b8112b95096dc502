"""A project's own commands: deploy, rollback, tables, and a GET of any path."""

import os
import shutil
import sqlite3
import sys
import urllib.request
from pathlib import Path

live = Path(os.environ["NOTES"]) / "live"


def migrate(direction):
    with sqlite3.connect(live / "shop.db") as shop:
        for script in sorted(Path("migrations").glob(f"*.{direction}.sql")):
            shop.executescript(script.read_text())


verb = sys.argv[1]
if verb == "deploy":
    migrate("up")
    shutil.copy(live / "release" / "app.py", live / "before.py")
    shutil.copy("src/app.py", live / "release" / "app.py")
    (live / "version").write_text(os.environ["AUTOLAND_COMMIT"])
elif verb == "rollback":
    if (live / "before.py").exists():
        shutil.move(live / "before.py", live / "release" / "app.py")
    migrate("down")
    (live / "version").write_text(os.environ["AUTOLAND_PREVIOUS"])
elif verb == "tables":
    rows = sqlite3.connect(live / "shop.db").execute("select name from sqlite_master order by 1")
    print(*(name for (name,) in rows))
else:
    print(urllib.request.urlopen(os.environ["APP_URL"] + verb).read().decode())
