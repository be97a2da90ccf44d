export const STYLE = `
:root{color-scheme:light dark;--page:#f6f7f9;--card:#fff;--ink:#1b1f27;--soft:#596273;--line:#dfe3ea;--well:#f1f3f6;
--pass:#17753a;--fail:#c5222c;--env:#9a5700;--open:#6a48c7;--up:#3f7fd6}
@media(prefers-color-scheme:dark){:root{--page:#0f1217;--card:#181c23;--ink:#e5e9f0;--soft:#9aa4b5;--line:#2b323d;
--well:#10141a;--pass:#4cc26f;--fail:#ff7570;--env:#eaa941;--open:#b39bff;--up:#5591e3}}
.PASS{--tone:var(--pass)}.FAIL{--tone:var(--fail)}.ENV_ERROR{--tone:var(--env)}.INCONCLUSIVE{--tone:var(--open)}
.up,.starting{--tone:var(--up)}.skipped{--tone:var(--soft)}.flaky{--tone:var(--env)}
*{box-sizing:border-box}
body{margin:0;background:var(--page);color:var(--ink);font:15px/1.5 system-ui,sans-serif;overflow-wrap:anywhere}
main{max-width:1080px;margin:0 auto;padding:32px 20px 56px}
h1,h2,h3,p,pre,dl,dd{margin:0}
h1{font-size:26px;line-height:1.25}h2{font-size:17px;margin:32px 0 10px}h3{font-size:15px}
code,pre{font:13px/1.5 ui-monospace,SFMono-Regular,Menlo,Consolas,monospace}
code{white-space:pre-wrap}
pre{margin-top:8px;padding:10px 12px;max-height:26em;overflow:auto;white-space:pre-wrap;background:var(--well);
border:1px solid var(--line);border-radius:6px}
pre.end{display:flex;flex-direction:column-reverse}
mark{color:var(--fail);font-weight:700;background:none}
.step>details,.problem>details{margin-top:6px}
.card{background:var(--card);border:1px solid var(--line);border-radius:10px;padding:16px 18px}
.card+.card{margin-top:12px}
header.card{padding:22px;border-top:5px solid var(--tone)}
.problem{border-left:4px solid var(--tone)}
.row{display:flex;align-items:baseline;gap:4px 10px;flex-wrap:wrap}
header .row{align-items:center;gap:14px}
.soft,.note,dt,th,.legend{color:var(--soft);font-size:13px}
.last{margin-left:auto;white-space:nowrap}
.badge{padding:1px 8px;border-radius:5px;font-size:12px;font-weight:700;white-space:nowrap;color:var(--tone);
background:color-mix(in srgb,var(--tone) 13%,transparent)}
header .badge{padding:4px 14px;font-size:19px;color:var(--card);background:var(--tone)}
.tag{padding:0 7px;border:1px solid var(--line);border-radius:9px;color:var(--soft);font-size:12px}
.meter{display:flex;gap:2px;height:8px;margin:16px 0 8px;border-radius:4px;overflow:hidden}
.meter i{min-width:4px;background:var(--tone)}
dl{display:flex;flex-wrap:wrap;gap:8px 36px;margin-top:16px;padding-top:14px;border-top:1px solid var(--line)}
.step{margin-top:10px;padding-top:10px;border-top:1px solid var(--line)}
.mark{color:var(--tone)}span.mark{font-weight:700}
.why{margin-top:4px}.step .why{color:var(--tone);font-size:14px}
.lanes{max-height:720px;overflow-y:auto}.lanes h3{margin:12px 0 2px;color:var(--soft);font-size:12px}
.lane{display:grid;grid-template-columns:minmax(70px,24%) 1fr 118px;gap:12px;align-items:center;height:24px}
.lanes .lane:hover{background:var(--well)}
.label{overflow:hidden;text-overflow:ellipsis;white-space:nowrap;font-size:13px}
.note{text-align:right;white-space:nowrap}
.track{position:relative;height:12px;background:linear-gradient(var(--line),var(--line)) center/100% 1px no-repeat}
.axis .track{height:20px;background:none}
.axis b{position:absolute;padding-left:4px;border-left:1px solid var(--line);color:var(--soft);font-size:11px;
font-weight:400;white-space:nowrap}
.bar{position:absolute;height:100%;min-width:3px;border-radius:2px;background:var(--tone)}
a.bar:not(.PASS){z-index:1}.bar.end{top:-3px;width:5px;height:18px}
.legend{margin-top:12px}
.legend i{display:inline-block;width:10px;height:10px;margin:0 5px 0 14px;border-radius:2px;background:var(--tone)}
.legend i:first-child{margin-left:0}
.bar.starting,.legend .starting{background:repeating-linear-gradient(135deg,var(--up) 0 2px,transparent 2px 5px)}
.list{padding:0;overflow-x:auto}
.list>details{padding:9px 18px}
.list>:nth-child(n+200),.problem:nth-child(n+50){content-visibility:auto;contain-intrinsic-size:auto 24px}
.list>details+details,td{border-top:1px solid var(--line)}
summary{cursor:pointer;list-style:none}
summary::before{content:"›";width:8px;color:var(--soft);transition:transform .1s}
details[open]>summary::before{transform:rotate(90deg)}
:target{outline:2px solid var(--up);outline-offset:-2px}
table{width:100%;border-collapse:collapse;overflow-wrap:normal}th,td{padding:8px 18px;text-align:left}th{font-weight:400}
@media(max-width:640px){.lane{grid-template-columns:30% 1fr}.lane>:last-child,.axis b:nth-child(even){display:none}}
`;
