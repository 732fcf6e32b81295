// Plotly in the page's colors. Plots are SVG: its WebGL needs eval, and a graphics card.

const CONFIG = { displayModeBar: false, showTips: false, doubleClick: "autosize" };
const redraws = new Map();

export const token = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

/** Plotly reads some HTML in every label, so all that users wrote passes through here. */
export const asText = (text) => String(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

/** `figure()` gives `{traces, x, y, ...layout}`; it is called again when the theme changes. */
export function plot(element, figure) {
  if (!redraws.has(element)) resizes.observe(element);
  redraws.set(element, () => plot(element, figure));
  const { traces, x, y, ...layout } = figure();
  return Plotly.react(element, traces, {
    margin: { t: 12, r: 8, b: 40, l: 52 },
    font: { family: token("font"), size: 12, color: token("muted") },
    paper_bgcolor: token("card"),
    plot_bgcolor: token("card"),
    hoverlabel: { bgcolor: token("card"), bordercolor: token("edge"), font: { color: token("ink") }, align: "left" },
    hovermode: "closest",
    showlegend: false,
    xaxis: axis(x),
    yaxis: axis(y),
    ...layout,
  }, CONFIG);
}

function axis({ title, ...rest }) {
  return { title: { text: title, standoff: 8 }, gridcolor: token("sunken"), zeroline: false, ticklabelstandoff: 4, automargin: true, ...rest };
}

const resizes = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    if (!target.isConnected) forget(target);
    else if (target.offsetWidth) Plotly.Plots.resize(target);
  }
});

function forget(element) {
  resizes.unobserve(element);
  redraws.delete(element);
  Plotly.purge(element);
}

matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
  for (const redraw of [...redraws.values()]) redraw();
});
