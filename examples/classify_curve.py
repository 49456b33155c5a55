"""A verdict on the simulated example file, and on the same data cut short and misread."""

from majofast.measured import EXAMPLES, classify

answer = classify(EXAMPLES / "simulated-curve.csv", length=3.0, g_factor=20)
print(f"{answer.verdict}: {answer.explanation}")
print(f"sigma = {answer.sigma:.2f} meV, 90% interval {answer.sigma_interval}")

# Arrays in meV work too. A verdict covers only the fields that it is given.
low = answer.zeeman < 0.7
early = classify((answer.zeeman[low], answer.energy[low]), length=3.0)
print(f"below 0.7 meV, {early.verdict}: {early.explanation}")

misread = classify((answer.zeeman, 1000 * answer.energy), length=3.0)
print(f"with µeV taken for meV, {misread.verdict}: {misread.explanation}")
