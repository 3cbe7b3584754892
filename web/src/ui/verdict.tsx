// Shows verdicts and findings.

import type { Consequence, Finding, Place, Standing, Verdict } from "../api/types";
import { count, visible } from "../words";
import type { IconName } from "./icon";
import { Chip, type Tone } from "./parts";

/** From worst to best. */
export const STANDINGS: Standing[] = ["abandoned", "violated", "undecided", "waived", "holds"];

const LOOKS: Record<Standing, [Tone, IconName, string]> = {
  abandoned: ["bad", "alert", "past a limit"],
  violated: ["bad", "cross", "violated"],
  undecided: ["warn", "question", "undecided"],
  waived: ["info", "dash", "waived"],
  holds: ["good", "check", "holds"],
};

export function StandingChip({ standing }: { standing: Standing }) {
  const [tone, icon, words] = LOOKS[standing];
  return (
    <Chip tone={tone} icon={icon} class="standing">
      {words}
    </Chip>
  );
}

export function worstOf(findings: Finding[]): Standing {
  return STANDINGS.find((it) => findings.some(({ standing }) => standing === it)) ?? "holds";
}

const CONSEQUENCES: Record<Consequence, string> = {
  passes: "would pass",
  counted: "would only be counted",
  warned: "would pass with a warning",
  rechecked: "would be judged again during the apply",
  may_read_secret: "may read a secret",
  reads_secret: "reads a secret",
  refused: "would be refused",
};

/** How many findings there are, and what an apply would do. Empty if it simply holds. */
export function gist({ findings, consequence, refuses, approvals }: Verdict): string {
  const parts = [
    findings.length > 0 && count(findings.length, "finding"),
    consequence && CONSEQUENCES[consequence],
    approvals && !refuses && `needs ${approvals}`,
  ];
  return parts.filter(Boolean).join(", ");
}

export type Attributed = Finding & { policy?: string };

export interface FindingsProps {
  findings: Attributed[];
  /** Shows a place in the rule. */
  onPlace?: ((place: Place) => void) | undefined;
}

export function Findings({ findings, onPlace }: FindingsProps) {
  return (
    <ul class="findings">
      {findings.map(({ standing, policy, path, message, note, place }, index) => (
        <li key={index} class={LOOKS[standing][0]}>
          <div>
            {policy && <strong>{policy} </strong>}
            {path && !message.includes(` ${path} `) && <code>{visible(path)} </code>}
            {visible(message)}
            {note && <p class="note">{visible(note)}</p>}
          </div>
          {place && onPlace && (
            <button type="button" class="place" onClick={() => onPlace(place)}>
              line {place.line}
            </button>
          )}
          {place && !onPlace && <span class="place">line {place.line}</span>}
        </li>
      ))}
    </ul>
  );
}
