// Works out which rows of a virtualized list are visible. A row grows to fit its content, so its
// height is an estimate until it has been drawn once.

import type { RefObject } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { useForceRender } from "../history-state";

const OVERSCAN_ROWS = 8;

/**
 * Returns the range of rows to render, and scrolls to the row at `current` whenever that changes.
 */
export function useRows(
  box: RefObject<HTMLElement | null>,
  keys: string[],
  minHeight: number,
  current: number,
) {
  const render = useForceRender();
  const known = useRef({ heights: new Map<string, number>(), revealed: -1 }).current;
  const tops = [0];
  for (const key of keys) tops.push((tops.at(-1) ?? 0) + (known.heights.get(key) ?? minHeight));
  const topOf = (index: number) => tops[index] ?? 0;

  const visibleCount = Math.ceil(Math.max(screen.height, innerHeight) / minHeight);
  const scrolled = box.current?.scrollTop ?? 0;
  const topmost = tops.findLastIndex((top) => top <= scrolled);
  const first = Math.max(0, Math.min(topmost, keys.length - visibleCount) - OVERSCAN_ROWS);
  const last = Math.min(keys.length, first + visibleCount + 2 * OVERSCAN_ROWS);

  useLayoutEffect(() => {
    const view = box.current;
    if (!view) return;
    let hasMoved = false;
    for (const [offset, row] of view.querySelectorAll("[role=option]").entries()) {
      const [key = "", { height }] = [keys[first + offset], row.getBoundingClientRect()];
      if (Math.abs(height - (known.heights.get(key) ?? minHeight)) < 0.5) continue;
      known.heights.set(key, height);
      hasMoved = true;
    }
    if (!hasMoved && current >= 0 && known.revealed !== current) {
      const [before, lowest] = [view.scrollTop, topOf(current + 1) - view.clientHeight];
      view.scrollTop = Math.min(topOf(current), Math.max(before, lowest));
      hasMoved = view.scrollTop !== before;
    }
    if (hasMoved) render();
    else known.revealed = current;
  });
  return {
    first,
    last,
    above: topOf(first),
    below: topOf(keys.length) - topOf(last),
    onScroll: () => render(),
  };
}
