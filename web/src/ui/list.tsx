// The list at the side of a view. It is virtualized: only the visible rows are rendered.

import type { ComponentChildren } from "preact";
import { useId, useRef } from "preact/hooks";
import { useKeys } from "../keys";
import { Icon } from "./icon";
import { useRows } from "./rows";

interface Props<T> {
  label: string;
  items: T[];
  /** The minimum height. A row grows with its content. */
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
  const keys = items.map(keyOf);
  const current = selected === undefined ? -1 : keys.indexOf(selected);
  const { first, last, above, below, onScroll } = useRows(box, keys, rowHeight, current);
  const takeFocus = () => box.current?.focus({ preventScroll: true });
  // The focus follows the selection, or Enter would go to whatever was clicked last.
  const moveTo = (index: number) => {
    const key = keys[Math.max(0, Math.min(keys.length - 1, index))];
    takeFocus();
    if (key !== undefined) onSelect(key);
  };
  useKeys({
    j: () => moveTo(current + 1),
    k: () => moveTo(current - 1),
    Enter: enterPane,
    Escape: () => box.current?.focus(),
  });
  const press = (event: KeyboardEvent) => {
    const page = Math.floor((box.current?.clientHeight ?? 0) / rowHeight);
    const steps = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page };
    const step = { ...steps, End: Infinity, Home: -Infinity }[event.key];
    if (step === undefined) return;
    event.preventDefault();
    moveTo(current + step);
  };

  const rows = items.slice(first, last).map((item, offset) => {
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
        style={{ minHeight: `${rowHeight}px` }}
        onClick={() => {
          takeFocus();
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
      onScroll={onScroll}
    >
      <div style={{ height: `${above}px` }} />
      {rows}
      <div style={{ height: `${below}px` }} />
    </div>
  );
}

function enterPane(): void {
  const pane = document.querySelector<HTMLElement>(".pane");
  pane?.focus({ preventScroll: true });
  // In a narrow window the pane is below the list.
  pane?.scrollIntoView({ block: "nearest" });
}

interface SearchProps {
  label: string;
  value: string;
  onInput: (value: string) => void;
  onEnter?: () => void;
  /** Set for a view's second search field, which the `/` key does not focus. */
  isSecondary?: boolean;
}

export function Search({ label, value, onInput, onEnter, isSecondary }: SearchProps) {
  const field = useRef<HTMLInputElement>(null);
  useKeys(isSecondary ? {} : { "/": () => field.current?.select() });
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
      <span aria-hidden="true" hidden={isSecondary}>
        <kbd>/</kbd>
      </span>
    </label>
  );
}
