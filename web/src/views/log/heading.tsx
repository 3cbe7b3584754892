// A transaction's title, author and signature, for every view that names one.

import type { TransactionSummary } from "../../api/types";
import { Chip } from "../../ui/parts";
import { escapeInvisible } from "../../words";

/** The author to show. `--actor` is not verified, so the signer is named beside it. */
export function authorOf({ signature, user, actor }: TransactionSummary): string {
  const signer = signature.signer ?? signature.claimed ?? user;
  return escapeInvisible(actor && actor !== signer ? `${actor} via ${signer}` : signer);
}

export function titleOf({ kind, status, summary }: TransactionSummary): string {
  const name = kind.charAt(0).toUpperCase() + kind.slice(1);
  if (status === "rejected") return `${name}: refused before any change`;
  return summary ? `${name}: ${summary}` : name;
}

export function Signature({ of: { signature } }: { of: TransactionSummary }) {
  switch (signature.status) {
    case "verified":
      return <Chip tone="good" icon="check">{`signed by ${signature.signer}`}</Chip>;
    case "key_not_in_file":
      return (
        <Chip tone="warn">{`signed as ${signature.claimed}, by a key not in the readers file`}</Chip>
      );
    case "unsigned":
      return <Chip>unsigned</Chip>;
    case "invalid":
      return (
        <Chip tone="bad" icon="cross">
          invalid signature
        </Chip>
      );
  }
}
