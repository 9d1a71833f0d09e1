/** Why an agent's commands would not read the shell file, or what our way of giving it to them has cost. */
export interface ShellObstacle {
  message: string;
  fix: string;
}
