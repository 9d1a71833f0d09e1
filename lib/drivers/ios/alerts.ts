import type { AlertChoice, Dump } from '../controls.js';

/** The system gives these buttons no ids, so only English is known. */
const LABELS: Record<AlertChoice, string[]> = {
  accept: [
    'Allow While Using App',
    'Allow',
    'Allow Full Access',
    'Allow Once',
    'Allow Paste',
    'OK',
    'Open',
    'Continue',
  ],
  dismiss: ["Don't Allow", "Don't Allow Paste", 'Ask App Not to Track', 'Not Now', 'Cancel', 'Dismiss'],
};

/** An app's own "Continue" must not be taken for a prompt's. A prompt is all that the tree has while it shows. */
export function iosAlertButtons(choice: AlertChoice, { nodes }: Dump): string[] {
  const labels = nodes.filter(({ role }) => role === 'button').map(({ text }) => text.replace('’', "'"));
  const known = [...LABELS.accept, ...LABELS.dismiss];
  const isPrompt =
    nodes.some(({ role, displayed }) => role === 'alert' && displayed) ||
    (labels.length <= 5 &&
      (labels.filter((label) => known.includes(label)).length > 1 || `${labels}` === 'OK'));
  return isPrompt ? LABELS[choice].map((label) => `role=button label=${JSON.stringify(label)}`) : [];
}
