"""Draw the README's two pictures from the bike data. It needs Chromium."""

import shutil

from common import FIGURES, data_paths, load_bike
from playwright.sync_api import sync_playwright
from sklearn.ensemble import HistGradientBoostingRegressor

from sklearn_ale import ALEDisplay, ale_report

if __name__ == "__main__":
    bike = load_bike(data_paths(__doc__).parse_args().bike)
    X = bike.loc[:, "season":"windspeed"].drop(columns="atemp")
    X = X.rename(columns={"hr": "hour", "yr": "year", "mnth": "month"})
    y = bike["cnt"].rename("rentals")
    model = HistGradientBoostingRegressor(max_iter=200, random_state=0).fit(X, y)
    display = ALEDisplay.from_estimator(model, X, ["hour", "temp"], by="auto", y=y)
    display.figure_.savefig(FIGURES / "regions.png", dpi=110)

    report = ale_report(
        model,
        X,
        y,
        features=["hour", "workingday", "year", "temp"],
        title="Hourly bike rentals",
    )
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1150, "height": 1320})
        page.set_content(report.html())
        page.screenshot(path=FIGURES / "report.png")
