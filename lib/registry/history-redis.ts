/**
 * The history in Redis: a ring of entries in one hash. A list would be plainer, but users who may only do what the
 * registry itself needs have no commands for one.
 */
import type { RedisLink } from './redis-link.js';
import type { History } from './registry.js';

const KEY = 'device-lease:history';
const ENTRIES = 200_000;
/** Redis does nothing else while a script runs. */
const PAGE = 1000;

const APPEND = `local count = tonumber(redis.call('HGET', KEYS[1], 'count') or 0)
redis.call('HSET', KEYS[1], count % ${ENTRIES}, redis.call('TIME')[1] .. '\\n' .. ARGV[1], 'count', count + 1)
return 1`;

/** Reads back from ARGV[1], and answers with where to go on, or 0, and then the entries. */
const READ = `local count = tonumber(redis.call('HGET', KEYS[1], 'count') or 0)
local before = math.min(tonumber(ARGV[1]), count)
local page = {0}
for index = before - 1, math.max(0, count - ${ENTRIES}), -1 do
  local time, lines = string.match(redis.call('HGET', KEYS[1], index % ${ENTRIES}) or '', '^(%d+)\\n(.*)')
  if not time or tonumber(time) < tonumber(ARGV[2]) then break end
  page[#page + 1] = lines
  if #page > ${PAGE} then page[1] = index break end
end
return page`;

export function redisHistory(link: RedisLink): History {
  return {
    append: (lines) => link.send('EVAL', APPEND, '1', KEY, lines),
    async *readBack(oldest) {
      for (let before = Number.MAX_SAFE_INTEGER; before > 0; ) {
        const limits = [before, Math.floor(oldest() / 1000)].map(String);
        const [next, ...page] = await link.send<[number, ...string[]]>('EVAL', READ, '1', KEY, ...limits);
        yield page.reverse().join('\n');
        before = next;
      }
    },
  };
}
