"""The words that the classifier chooses among, written from general knowledge of buildings.

A crop is judged against all of them, so that a thing which is not the one sought has a name of its own to go to.
Each must exclude the others: a word such as "blurry picture" would take crops of anything.
"""

from __future__ import annotations


def _words(text: str) -> tuple[str, ...]:
    return tuple(word.strip() for word in text.split(","))


BACKGROUND = _words(
    """wall, floor, ceiling, corridor, tiled wall, brick wall, wooden floor, carpet, tiled floor,
    skirting board, pillar, railing, wall panel"""
)
OBJECTS = _words(
    """sofa, armchair, chair, office chair, stool, bench, ottoman, bean bag, high chair, table, coffee table,
    dining table, side table, desk, reception desk, bar counter, kitchen counter, workbench, pool table, bed, cot,
    nightstand, wardrobe, dresser, cabinet, filing cabinet, locker, tv stand, bookshelf, shelf, display case,
    shoe rack, coat rack, clothes rack, fireplace, piano, stairs, door, garage door, elevator, window, curtain,
    blinds, mirror, painting, poster, whiteboard, notice board, sign, clock, rug, doormat, pillow, blanket, towel,
    lamp, ceiling light, candle, tv, monitor, laptop, keyboard, computer, printer, projector, speaker, telephone,
    remote control, game console, router, light switch, power socket, thermostat, radiator, heater, fan,
    air conditioner, air vent, boiler, pipe, electrical panel, smoke detector, fire extinguisher, first aid kit,
    fridge, stove, microwave, dishwasher, range hood, sink, kettle, toaster, coffee machine, blender,
    water dispenser, vending machine, cooking pot, plate, bowl, cup, bottle, fruit, toilet, bathtub, shower,
    toilet paper, washing machine, laundry basket, ironing board, vacuum cleaner, broom, bucket, trash can, plant,
    flowers, vase, sculpture, christmas tree, aquarium, book, papers, cardboard box, storage bin, basket, bag,
    backpack, suitcase, umbrella, shoes, coat, clothes, hat, toy, teddy bear, ball, guitar, drum, bicycle, scooter,
    skateboard, stroller, wheelchair, trolley, treadmill, exercise bike, dumbbell, ladder, toolbox, traffic cone,
    barrel, pallet, car, motorcycle, wheel, person, dog, cat, pet bed"""
)
ROOMS = _words(
    """living room, bedroom, kitchen, dining room, bathroom, office, laundry room, game room, garage, hallway,
    entrance hall, staircase, basement, attic, closet, pantry, storage room, workshop, gym, nursery, library,
    balcony, lobby, meeting room, classroom, restaurant, shop, laboratory, warehouse"""
)
COLOURS = _words("black, white, gray, red, orange, yellow, green, blue, purple, pink, brown, beige")
MATERIALS = _words("wood, metal, plastic, leather, fabric, glass, ceramic, stone, wicker")
PHRASES = tuple(dict.fromkeys((*BACKGROUND, *OBJECTS, *ROOMS)))
"""What a classifier's bundle holds ready embedded. Any other phrase goes through its text tower."""
