import { Html } from './html.js';

export const STYLE: Html = new Html(`
:root { color-scheme: light dark; --page: #f6f7f9; --card: #fff; --text: #1b2028; --dim: #5c6675; --line: #dfe3e9;
  --bad: #b42318; --bad-wash: #fef1f0; --good: #12733c; --good-wash: #e9f7ee; --doubt: #8a5300; --doubt-wash: #fff5df; }
@media (prefers-color-scheme: dark) {
  :root { --page: #12151a; --card: #1b2028; --text: #e6e9ee; --dim: #9aa5b4; --line: #2e3641;
    --bad: #ff9188; --bad-wash: #38201f; --good: #6bd497; --good-wash: #173024; --doubt: #f3c15f; --doubt-wash: #352b15; }
}
* { box-sizing: border-box; }
body { max-width: 68rem; margin: 0 auto; padding: 1.5rem 1.25rem 3rem; background: var(--page); color: var(--text);
  font: 15px/1.45 system-ui, Inter, sans-serif; overflow-wrap: anywhere; }
code, pre { font: 13px/1.5 ui-monospace, Menlo, "DejaVu Sans Mono", monospace; }
h1 { margin: 0; font-size: 1.75rem; color: var(--tone); }
h2 { margin: 1.6rem 0 .5rem; font-size: 1.05rem; }
p, pre { margin: 0; }
a { color: inherit; }
small, .dim { color: var(--dim); font-size: 13px; font-weight: 400; }
h2 small { margin-left: .5rem; }
.bad { --tone: var(--bad); --wash: var(--bad-wash); }
.good { --tone: var(--good); --wash: var(--good-wash); }
.doubt { --tone: var(--doubt); --wash: var(--doubt-wash); }
.card { padding: .8rem 1rem; background: var(--card); border: 1px solid var(--line); border-radius: 8px; }
.card + .card { margin-top: .5rem; }
.card.bad, .card.good, .card.doubt { border-left: 4px solid var(--tone); }
.card > * + * { margin-top: .5rem; }
.verdict { display: flex; flex-wrap: wrap; align-items: center; gap: .75rem; }
.tag { padding: .15rem .65rem; border-radius: 1rem; background: var(--wash); color: var(--tone); font-size: 13px;
  font-weight: 600; white-space: nowrap; }
dl { display: flex; flex-wrap: wrap; gap: .5rem 2rem; margin-bottom: 0; padding-top: .7rem; border-top: 1px solid var(--line); }
dt { color: var(--dim); font-size: 12px; }
dd { margin: 0; }
.rows { padding: 0; overflow-x: auto; }
table { width: 100%; border-collapse: collapse; }
th { color: var(--dim); font-size: 12px; font-weight: 400; text-align: left; }
th, td { padding: .4rem .7rem; vertical-align: baseline; }
td { border-top: 1px solid var(--line); }
.fit, th { white-space: nowrap; font-variant-numeric: tabular-nums; }
.fit { width: 1%; }
.said { min-width: 14rem; white-space: pre-wrap; }
.did { min-width: 12rem; }
.mark { color: var(--tone); font-weight: 700; }
tr.bad { background: var(--wash); }
tr.bad .said { color: var(--tone); font-weight: 600; }
td img { display: block; max-width: 100%; max-height: 18rem; margin-top: .4rem; }
img, video { border: 1px solid var(--line); border-radius: 8px; }
video { max-width: 100%; max-height: 32rem; }
.screen { display: flex; flex-wrap: wrap; align-items: stretch; gap: 1rem; }
.screen img { max-width: 100%; max-height: 32rem; align-self: start; }
.screen pre { flex: 1 1 18rem; min-width: 0; }
pre { max-height: 32rem; overflow: auto; overflow-wrap: normal; tab-size: 4; }
.log { display: flex; flex-direction: column-reverse; }
.log .bad, .log .doubt { color: var(--tone); }
.message { white-space: pre-wrap; overflow-wrap: anywhere; color: var(--tone); }
summary { color: var(--dim); font-size: 13px; font-weight: 400; cursor: pointer; }
details pre { margin-top: .3rem; color: var(--text); font-weight: 400; }
td details pre { white-space: pre-wrap; overflow-wrap: anywhere; }
footer { margin-top: 2rem; }
`);
