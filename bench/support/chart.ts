import { OURS } from "./contenders.js";
import { figure, type Panel } from "./results.js";

const WIDTH = 760;
const BAR_X = 290;
const BAR_WIDTH = 380;
const ROW = 22;

/** A panel of bars for each measure, each on its own scale from zero. */
export function chart(panels: Panel[]): string {
  const parts: string[] = [];
  let y = 0;
  for (const { title, unit, rows } of panels) {
    y += 32;
    parts.push(`<text x="16" y="${y}" font-size="14" font-weight="bold">${title}</text>`);
    const most = Math.max(...rows.map(({ value }) => value));
    for (const { name, value } of rows) {
      y += ROW;
      const width = Math.max(1, Math.round((BAR_WIDTH * value) / most));
      const fill = name.startsWith(OURS) ? "#0969da" : "#afb8c1";
      parts.push(
        `<text x="${BAR_X - 8}" y="${y}" text-anchor="end">${name}</text>`,
        `<rect x="${BAR_X}" y="${y - 12}" width="${width}" height="15" fill="${fill}"/>`,
        `<text x="${BAR_X + width + 6}" y="${y}">${figure(value)} ${unit}</text>`,
      );
    }
  }
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${y + 20}" viewBox="0 0 ${WIDTH} ${y + 20}" role="img" font-family="sans-serif" font-size="12" fill="#1f2328">`,
    "<title>Roundtable and its peers, measured in one run</title>",
    `<rect width="${WIDTH}" height="${y + 20}" fill="#fff"/>`,
    ...parts,
    "</svg>\n",
  ].join("\n");
}
