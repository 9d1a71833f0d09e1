/** Sends an app an event of its own, as a deep link. */

import type { DeviceCall } from '../access/call.js';
import { usageError } from '../base/errors.js';
import { percentEncoded } from '../base/text.js';
import { configPath } from '../config/config.js';
import type { Extras } from '../drivers/apps.js';
import { identifyApp } from './identify.js';
import { expandLink, isLink, validateLink } from './links.js';
import { requireOwnReceiver } from './whose-build.js';

export const EXAMPLE_LINK = 'myapp://event?name={event}&payload={payload}';

export async function sendEvent(
  input: { name: string; payload?: Extras; link?: string; app?: string },
  call: DeviceCall,
): Promise<{ event: string; id: string | null }> {
  const { platform } = call.access.device;
  const link = eventLink(...templateFor(input.link && expandLink(input.link, call.secrets).text, call), {
    event: input.name,
    payload: input.payload && withExpandedLinks(input.payload, call),
    platform,
  });
  validateLink(link, call);
  const apps = await call.driver.apps(call.access);
  const id = input.app && (await identifyApp(apps, input.app));
  await requireOwnReceiver(call, apps, link, id);
  await apps.openLink(link, id);
  return { event: input.name, id: id ?? null };
}

/** A recorded step names the credentials of the links in its payload as secrets. */
function withExpandedLinks(payload: Extras, { secrets }: DeviceCall): Extras {
  return JSON.parse(JSON.stringify(payload), (_, each: unknown) =>
    typeof each === 'string' && (isLink(each) || each.includes('://'))
      ? expandLink(each, secrets).text
      : each,
  );
}

function templateFor(
  given: string | undefined,
  { env, context, access }: DeviceCall,
): [template: string, place: string] {
  const { platform } = access.device;
  const { events } = context.config;
  const sources: [string | undefined, string][] = [
    [given, '--link'],
    [env.MOBILE_DEVICE_EVENT_LINK, 'MOBILE_DEVICE_EVENT_LINK'],
    [events?.[platform], `events.${platform}`],
    [events?.link, 'events.link'],
  ];
  for (const [template, place] of sources) if (template?.trim()) return [template.trim(), place];
  throw usageError('no link is set for events', [
    `Add {"events": {"link": "${EXAMPLE_LINK}"}} to ${configPath(env)},`,
    'with a scheme that your app handles. Or set MOBILE_DEVICE_EVENT_LINK.',
  ]);
}

export function eventLink(
  template: string,
  place: string,
  { event, payload, platform }: { event: string; payload?: Extras; platform: string },
): string {
  const values = new Map(
    Object.entries({ event, payload: payload ? JSON.stringify(payload) : '', platform }),
  );
  const used = new Set<string>();
  const link = template.replace(/\{([^{}]*)\}/g, (whole, word: string) => {
    const key = word.trim().toLowerCase();
    const value = values.get(key);
    if (value === undefined)
      throw usageError(
        `${place} has ${whole}, which stands for nothing`,
        'Use {event}, {payload} and {platform}.',
      );
    used.add(key);
    return percentEncoded(value);
  });
  const lacking = ['event', ...(payload ? ['payload'] : [])].find((key) => !used.has(key));
  if (lacking)
    throw usageError(`${place} has no {${lacking}}, so that would be lost`, `Write it like ${EXAMPLE_LINK}`);
  if (!isLink(link)) throw usageError(`${place} is not a link`, `Write it like ${EXAMPLE_LINK}`);
  return link;
}
