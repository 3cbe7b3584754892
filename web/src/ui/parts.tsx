// The small pieces that every view is made of.

import type { AnchorHTMLAttributes, ComponentChildren } from "preact";
import { useRef } from "preact/hooks";
import type { FetchState } from "../api/client";
import { Scope, useHistoryState, useScrollRestoration } from "../history-state";
import { href, navigate, type Route, to } from "../route";
import { age, escapeInvisible, formatNumber } from "../words";
import { Icon, type IconName } from "./icon";

export type Tone = "good" | "bad" | "warn" | "info" | "plain";

interface Parent {
  children?: ComponentChildren;
}

/**
 * A click handler that navigates to `route`. It leaves a click with a modifier key to the browser.
 */
export function linkClickHandler(route: Route): (event: MouseEvent) => void {
  return (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    navigate(route);
  };
}

type LinkProps = Parent &
  Pick<AnchorHTMLAttributes, "class" | "aria-current" | "aria-keyshortcuts"> & { to: Route };

export function Link({ to, ...rest }: LinkProps) {
  return <a {...rest} href={href(to)} onClick={linkClickHandler(to)} />;
}

export function Chip(props: Parent & { tone?: Tone; icon?: IconName; class?: string }) {
  return (
    <span class={`chip ${props.tone ?? "plain"} ${props.class ?? ""}`}>
      {props.icon && <Icon name={props.icon} />}
      {props.children}
    </span>
  );
}

const TONES: Record<Tone, string[]> = {
  good: ["in force", "applied", "create", "added"],
  bad: ["removing", "removed", "rejected", "failed", "delete", "destroy", "gone", "tainted"],
  warn: [
    ...["pending", "partial", "partly-stale", "interrupted", "update", "replace", "changed"],
    ...["stale", "forget", "drifted", "unfinished", "deposed", "unsettled"],
  ],
  info: ["new", "running", "read", "move", "import"],
  plain: [],
};

/** The status of a policy, a plan, a record or a transaction, or the action of a change. */
export function Status({ word }: { word: string }) {
  const [head = ""] = word.split(",");
  const tone = (Object.keys(TONES) as Tone[]).find((tone) => TONES[tone].includes(head));
  return <Chip tone={tone ?? "plain"}>{word}</Chip>;
}

type ChoiceProps = Parent & { label: string; value: string; onChange: (value: string) => void };

export function Select({ label, value, onChange, children }: ChoiceProps) {
  return (
    <label class="field">
      {label}
      <select value={value} onChange={(event) => onChange(event.currentTarget.value)}>
        {children}
      </select>
      <Icon name="chevron" />
    </label>
  );
}

/** An address that wraps between its steps. It links to `record`, if one is given. */
export function Address({ of, record }: { of: string; record?: string | null | undefined }) {
  const steps = escapeInvisible(of).split(/(?=[.[/])/);
  const text = steps.map((step, index) => [index > 0 && <wbr key={index} />, step]);
  return (
    <code class="address">{record ? <Link to={to.resource(record)}>{text}</Link> : text}</code>
  );
}

export function Age({ time }: { time: string }) {
  return (
    <time dateTime={time} title={time}>
      {age(time)}
    </time>
  );
}

export function Notice({ tone, children }: Parent & { tone: Tone }) {
  return (
    <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : "note"}>
      <Icon name="alert" />
      <div>{children}</div>
    </div>
  );
}

export function Empty({ title, children }: Parent & { title: string }) {
  return (
    <div class="empty">
      <h2>{title}</h2>
      <p>{children}</p>
    </div>
  );
}

export function LoadingOrError({ fetched }: { fetched: FetchState<unknown> }) {
  if (fetched.error) return <Notice tone="bad">{fetched.error}</Notice>;
  return <p class="loading">Loading…</p>;
}

type Pairs = [label: string, value: ComponentChildren][];

/** A list of labels and values. Pairs without a value are left out. */
export function LabelledValues({
  of,
  kind = "cells",
}: {
  of: Pairs;
  kind?: "cells" | "counts" | "facts";
}) {
  const given = of.filter(([, value]) => value || value === 0);
  return (
    <dl class={kind}>
      {given.map(([label, value]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>{typeof value === "number" ? formatNumber(value) : value}</dd>
        </div>
      ))}
    </dl>
  );
}

export function PageHeader(props: Parent & { title: string; lead: string; counts?: Pairs }) {
  return (
    <header class="head">
      <div>
        <h1>{props.title}</h1>
        <p>{props.lead}</p>
      </div>
      {props.counts && <LabelledValues kind="counts" of={props.counts} />}
      {props.children}
    </header>
  );
}

/** The detail pane beside a list. It can take the focus, so that keys can scroll it. */
export function Pane({ kind = "detail", children }: Parent & { kind?: "detail" | "scroll" }) {
  const box = useRef<HTMLDivElement>(null);
  useScrollRestoration("pane", box);
  return (
    <div ref={box} class={`pane ${kind}`} tabIndex={-1}>
      {children}
    </div>
  );
}

type SectionProps = Parent & { title: string; note?: ComponentChildren; tools?: ComponentChildren };

export function Section({ title, note, tools, children }: SectionProps) {
  return (
    <section aria-label={title}>
      <header>
        <h3>{title}</h3>
        <span class="note">{note}</span>
        {tools}
      </header>
      <Scope name={title}>{children}</Scope>
    </section>
  );
}

interface DisclosureProps extends Parent {
  /** Unique within its section. Whether it is open is saved under this name. */
  name: string;
  summary: ComponentChildren;
  /** Shown under the summary, whether it is open or not. */
  lead?: ComponentChildren;
  open?: boolean;
  /** Called when the user opens or closes it. */
  onToggle?: (open: boolean) => void;
}

/** A `<details>` element whose content is rendered only while it is open. */
export function Disclosure(props: DisclosureProps) {
  const { name, summary, lead, open = false, onToggle, children } = props;
  const [isOpen, setChosen] = useHistoryState(name, open);
  const toggle = (open: boolean) => {
    if (open === isOpen) return;
    setChosen(open);
    onToggle?.(open);
  };
  return (
    <Scope name={name}>
      <details open={isOpen} onToggle={(event) => toggle(event.currentTarget.open)}>
        <summary>
          <Icon name="chevron" />
          {summary}
        </summary>
        {isOpen && lead}
        {isOpen && children}
      </details>
      {!isOpen && lead}
    </Scope>
  );
}

/**
 * The first items of a list, and a "Show more" button. A second use in one scope needs its own
 * `name`.
 */
export function useShowMore<T>(all: T[], step: number, name = "shown"): [T[], ComponentChildren] {
  const [limit, setLimit] = useHistoryState(name, step);
  const more = all.length > limit && (
    <button type="button" class="more" onClick={() => setLimit(limit * 2)}>
      Show more <span class="note">{formatNumber(all.length - limit)} left</span>
    </button>
  );
  return [all.slice(0, limit), more];
}

interface PagerProps {
  page: { from: number; to: number; total: number };
  onPageChange: (from: number) => void;
}

/** The server's `PAGE_SIZE`. */
export const PAGE = 50;

export function Pager({ page: { from, to, total }, onPageChange }: PagerProps) {
  if (to - from >= total) return null;
  return (
    <div class="pager">
      <span class="note">
        Changes {formatNumber(from + 1)} to {formatNumber(to)} of {formatNumber(total)}
      </span>
      <button
        type="button"
        disabled={from === 0}
        onClick={() => onPageChange(Math.max(0, from - PAGE))}
      >
        Previous
      </button>
      <button type="button" disabled={to >= total} onClick={() => onPageChange(to)}>
        Next
      </button>
    </div>
  );
}
