"""Diagrams of lesson 21."""

from seq2seq import plots


def five_parts():
    diagram = plots.Diagram()
    diagram.box("data", 0, 1, "1. data\nids [batch, time]", "text")
    diagram.box("model", 1, 1, "2. model\nlogits [batch, time, vocabulary]", "encoder")
    diagram.box("loss", 2, 1, "3. loss\none number", "norm")
    diagram.box("optimiser", 3, 1, "4. optimiser\nan update of each weight", "attention")
    diagram.box("search", 1, 2, "5. search\none token [batch] at a time", "layer")
    diagram.box("translation", 2, 2, "translations\nand their BLEU", "output")
    return diagram.arrow("data", "model", "loss", "optimiser").arrow(
        "model", "search", "translation"
    )
