// The list at the side of a view. Only the rows in sight exist, so its length costs nothing.

import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { useKeys } from "../keys";
import { Icon } from "./icon";

const SPARE_ROWS = 8;

interface Props<T> {
  label: string;
  items: T[];
  rowHeight: number;
  keyOf: (item: T) => string;
  selected: string | undefined;
  onSelect: (key: string) => void;
  children: (item: T) => ComponentChildren;
}

export function List<T>(props: Props<T>) {
  const { label, items, rowHeight, keyOf, selected, onSelect, children } = props;
  const id = useId();
  const box = useRef<HTMLDivElement>(null);
  const [scrolled, setScrolled] = useState(0);
  const current = items.findIndex((item) => keyOf(item) === selected);
  const moveTo = (index: number) => {
    const item = items[Math.max(0, Math.min(items.length - 1, index))];
    if (item) onSelect(keyOf(item));
  };
  useKeys({ j: () => moveTo(current + 1), k: () => moveTo(current - 1) });
  const press = (event: KeyboardEvent) => {
    if (event.key === "Enter") document.querySelector<HTMLElement>(".pane")?.focus();
    const page = Math.floor((box.current?.clientHeight ?? 0) / rowHeight);
    const steps = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page };
    const step = { ...steps, End: Infinity, Home: -Infinity }[event.key];
    if (step === undefined) return;
    event.preventDefault();
    moveTo(current + step);
  };
  useLayoutEffect(() => {
    const view = box.current;
    if (!view || current < 0) return;
    const top = current * rowHeight;
    view.scrollTop = Math.min(top, Math.max(view.scrollTop, top + rowHeight - view.clientHeight));
  }, [current, rowHeight]);

  const inSight = Math.ceil(Math.max(screen.height, innerHeight) / rowHeight);
  const top = Math.min(Math.floor(scrolled / rowHeight), items.length - inSight);
  const first = Math.max(0, top - SPARE_ROWS);
  const rows = items.slice(first, first + inSight + 2 * SPARE_ROWS).map((item, offset) => {
    const index = first + offset;
    return (
      // biome-ignore lint/a11y/useKeyWithClickEvents: the list takes the keys
      <div
        key={keyOf(item)}
        id={`${id}-${index}`}
        role="option"
        tabIndex={-1}
        aria-selected={index === current}
        aria-posinset={index + 1}
        aria-setsize={items.length}
        style={{ top: `${index * rowHeight}px`, height: `${rowHeight}px` }}
        onClick={() => {
          box.current?.focus();
          onSelect(keyOf(item));
        }}
      >
        {children(item)}
      </div>
    );
  });
  return (
    <div
      ref={box}
      class="list"
      role="listbox"
      tabIndex={0}
      aria-label={label}
      aria-activedescendant={current < 0 ? undefined : `${id}-${current}`}
      onKeyDown={press}
      onScroll={(event) => setScrolled(event.currentTarget.scrollTop)}
    >
      <div style={{ height: `${items.length * rowHeight}px` }}>{rows}</div>
    </div>
  );
}

interface SearchProps {
  label: string;
  value: string;
  onInput: (value: string) => void;
  onEnter?: () => void;
}

export function Search({ label, value, onInput, onEnter }: SearchProps) {
  const field = useRef<HTMLInputElement>(null);
  useKeys({ "/": () => field.current?.select() });
  const press = (event: KeyboardEvent) => {
    if (!["Escape", "Enter", "ArrowDown"].includes(event.key)) return;
    event.preventDefault();
    if (event.key !== "Escape") onEnter?.();
    field.current?.blur();
    field.current?.closest("aside")?.querySelector<HTMLElement>(".list")?.focus();
  };
  return (
    <label class="search">
      <Icon name="search" />
      <input
        ref={field}
        type="search"
        aria-label={label}
        placeholder={label}
        spellcheck={false}
        value={value}
        onInput={(event) => onInput(event.currentTarget.value)}
        onKeyDown={press}
      />
      <span aria-hidden="true">
        <kbd>/</kbd>
      </span>
    </label>
  );
}
