/** Whether nothing hides the element's top or bottom: not the window's edge, a scrolled box or a pinned bar. */
export const isOnScreen = (locator) =>
  locator.evaluate((element) => {
    const rects = element.getClientRects();
    const { left, width, top, bottom } = rects[0];
    return [top + 2, bottom - 2].every((y) => element.contains(document.elementFromPoint(left + width / 2, y)));
  });

/** Runs in the page. Finds the text with the lowest WCAG contrast against all that is painted behind it. */
export function measureLook() {
  const canvas = document.createElement('canvas').getContext('2d', { willReadFrequently: true });
  const luminance = (layers) => {
    for (const color of ['white', ...layers]) {
      canvas.fillStyle = color;
      canvas.fillRect(0, 0, 1, 1);
    }
    const [red, green, blue] = [...canvas.getImageData(0, 0, 1, 1).data]
      .map((part) => part / 255)
      .map((part) => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4));
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
  };
  const behind = (element) =>
    element ? [...behind(element.parentElement), getComputedStyle(element).backgroundColor] : [];
  const measured = [...document.querySelectorAll('header *, main *')]
    .filter((element) => element.checkVisibility() && [...element.childNodes].some((node) => node.data?.trim()))
    .map((element) => {
      const layers = behind(element);
      const [back, ink] = [layers, [...layers, getComputedStyle(element).color]].map((each) => luminance(each) + 0.05);
      return { text: element.textContent, contrast: Math.max(back / ink, ink / back) };
    });
  return {
    lowest: measured.sort((a, b) => a.contrast - b.contrast)[0],
    isDark: luminance(behind(document.body)) < 0.5,
    tooWide: [...document.querySelectorAll('html, .scrolls')].filter((box) => box.scrollWidth > box.clientWidth).length,
  };
}
