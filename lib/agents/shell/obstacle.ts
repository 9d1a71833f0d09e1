/** Why an agent's commands would not read the shell file. */
export interface ShellObstacle {
  message: string;
  fix: string;
}
