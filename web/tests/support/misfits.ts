// Measures whether a page fits its window.

import type { Page } from "playwright-core";

/** The texts that are cut, reach out of their box, or stand on another. */
export function misfits(page: Page): Promise<string[]> {
  return page.evaluate(async () => {
    await document.fonts.ready;
    for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);
    /** Prose that ends in an ellipsis by design, and the editor, which scrolls sideways. */
    const EXEMPT = ".two-lines, .editor, select, dialog";
    const BOXES = ".chip, .node, .card, .cells > div, .bar, button, nav a, summary, [role=option]";
    const SLACK = 1.5;
    const found = new Set<string>();
    const drawn: { text: string; rect: DOMRect; scroller: Element | undefined }[] = [];
    const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    for (let node = texts.nextNode(); node; node = texts.nextNode()) {
      const [text, parent] = [node.textContent?.trim().slice(0, 60), node.parentElement];
      if (!text || !parent?.checkVisibility() || parent.closest(EXEMPT)) continue;
      const range = document.createRange();
      range.selectNodeContents(node);
      const rects = [...range.getClientRects()].filter(({ width }) => width > 0);
      const outside = (box: DOMRect, isUpright: boolean) =>
        rects.some(({ left, right, top, bottom }) => {
          const [across, down] = [
            Math.max(box.left - left, right - box.right),
            Math.max(box.top - top, bottom - box.bottom),
          ];
          return across > SLACK || (isUpright && down > SLACK);
        });
      let scroller: Element | undefined;
      for (let around: Element | null = parent; around; around = around.parentElement) {
        // A picture is meant to be scrolled both ways.
        if (around.matches(".picture")) {
          scroller ??= around;
          break;
        }
        const [{ overflowX, overflowY }, box] = [
          getComputedStyle(around),
          around.getBoundingClientRect(),
        ];
        if (overflowY === "auto") scroller ??= around;
        if ((overflowX !== "visible" || around === document.body) && outside(box, !scroller)) {
          found.add(`"${text}" is cut by <${around.localName} class="${around.className}">`);
        } else if (around.matches(BOXES) && outside(box, !scroller)) {
          found.add(`"${text}" reaches out of <${around.localName} class="${around.className}">`);
        }
      }
      if (
        parent.closest("nav a, .chip.standing, button:not(.more, .node *)") &&
        new Set(rects.map(({ top }) => top)).size > 1
      ) {
        found.add(`"${text}" is broken over lines`);
      }
      if (rects.length > 2 && Math.max(...rects.map(({ width }) => width)) < 60) {
        found.add(`"${text}" is squeezed`);
      }
      for (const rect of rects) {
        const under = drawn.find(({ rect: other, scroller: its }) => {
          const across = Math.min(rect.right, other.right) - Math.max(rect.left, other.left);
          const down = Math.min(rect.bottom, other.bottom) - Math.max(rect.top, other.top);
          return its === scroller && across > SLACK && down > rect.height / 3;
        });
        if (under) found.add(`"${text}" stands on "${under.text}"`);
        drawn.push({ text, rect, scroller });
      }
    }
    for (const verdict of document.querySelectorAll(".chip.standing:last-child")) {
      const row = verdict.closest("summary, li, [role=option]")?.getBoundingClientRect();
      if (row && row.right - verdict.getBoundingClientRect().right > 30) {
        found.add(`"${verdict.parentElement?.textContent}" has its verdict out of line`);
      }
    }
    return [...found];
  });
}
