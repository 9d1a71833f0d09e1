/** A caller may be in a sandbox that the keeper is outside of, so it must not choose which programs the keeper runs. */
import { type Environment, findProgram } from '../base/programs.js';

const DEVICE_TOOLS = ['adb', 'xcrun', 'axe', 'idb'];
/** These say where a program is, or what it loads as it starts. */
const CHOOSES_CODE =
  /^(PATH|ENV|BASH_.*|SHELLOPTS|PS4|LD_.*|DYLD_.*|PYTHON.*|NODE_(OPTIONS|PATH)|DEVELOPER_DIR|TOOLCHAINS|SDKROOT|ANDROID_(HOME|SDK_ROOT)|MOBILE_DEVICE_(XCRUN|NODE))$/;

/** Whether the caller would find the same tools as the keeper. If not, it does its own work. */
export function findsSameTools(env: Environment): boolean {
  const isSame = (name: string): boolean => env[name] === process.env[name];
  const toolsOf = ({ PATH }: Environment): string =>
    String(DEVICE_TOOLS.map((name) => findProgram(name, { env: { PATH }, cwd: '/' }).path));
  return (
    isSame('HOME') && isSame('DEVELOPER_DIR') && (isSame('PATH') || toolsOf(env) === toolsOf(process.env))
  );
}

export function withOwnPrograms(env: Environment): Environment {
  return Object.fromEntries([
    ...Object.entries(env).filter(([name]) => !CHOOSES_CODE.test(name)),
    ...Object.entries(process.env).filter(([name]) => CHOOSES_CODE.test(name)),
  ]);
}
