// Puts the page together: a report, several, a comparison, a suite or a trend.
import { element, fill } from "./parts/dom.js";
import { comparisonBody, verdictBanner } from "./views/comparison.js";
import { titleOf } from "./views/heading.js";
import { reportBody, reportList } from "./views/report.js";
import { suiteBody } from "./views/suite.js";
import { trendBody } from "./views/trend.js";

function themeButton() {
  const button = element("button", { click: () => setTheme(document.documentElement.dataset.theme !== "dark") });
  const preference = matchMedia("(prefers-color-scheme: dark)");
  function setTheme(isDark) {
    document.documentElement.dataset.theme = isDark ? "dark" : "light";
    button.textContent = isDark ? "Light" : "Dark";
  }
  preference.addEventListener("change", () => setTheme(preference.matches));
  setTheme(preference.matches);
  return button;
}

function bothRuns(sides) {
  const run = (side, at) =>
    element(
      "div",
      null,
      element("h2", { class: "side" }, `${at ? "New" : "Base"}: ${titleOf(side)}`),
      reportBody(side),
    );
  return element("div", { class: "sides" }, sides.map(run));
}

// Gives the title and the content.
function pageOf({ sides, by, gate, trend }) {
  if (trend) return ["Trend", trendBody(trend)];
  if (!gate)
    return sides.length > 1
      ? [`${sides.length} benchmarks`, reportList(sides, by)]
      : [titleOf(sides[0]), reportBody(sides[0], by)];
  const title = gate.base.path === null ? "Benchmarks" : `${gate.base.path} → ${gate.new.path}`;
  const [first] = gate.benchmarks;
  return [title, sides.length ? [verdictBanner(first), comparisonBody(first), bothRuns(sides)] : suiteBody(gate)];
}

const [pageTitle, pageContent] = pageOf(JSON.parse(document.getElementById("data").textContent));
document.title = `kpshim: ${pageTitle}`;
fill(
  document.querySelector("main"),
  element("header", null, element("h1", { title: pageTitle }, pageTitle), themeButton()),
  pageContent,
);
